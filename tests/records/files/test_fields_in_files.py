"""`fit` takes times, filters and periods from a file as a worker would from the same rows."""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from streamsmooth.errors import SettingsError
from streamsmooth.records.decoder import Decoder
from streamsmooth.records.files.reading import json_rows, read_file
from streamsmooth.records.wire.fetched import messages_of
from streamsmooth.settings.estimator import Estimator
from tests.records.select.test_fields import DAY, NOON, names


def both_ways(path, **given):
    """Each row's stream, x and time, and the rows skipped, which must be the same once the file is sent."""
    estimator = Estimator(x="x", **given)
    sent = [value for chunk in json_rows(path, [estimator]) for _, value in chunk]
    found = []
    for parts in (
        list(read_file(path, estimator)),
        [Decoder({"e": estimator}).decode(messages_of(sent))["e"]],
    ):
        rows = [
            row
            for part in parts
            for row in zip(names(part), part.observations.x[:, 0], part.observations.time, strict=True)
        ]
        found.append((rows, {reason: n for part in parts for reason, n in part.skipped.items()}))
    assert found[0] == found[1]
    return found[0]


def test_a_european_csv_with_a_date_and_a_time_column(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Date;Time;x;on;load\n31/07/2024;12.00.00;2,5;TRUE;0,5\n31/07/2024;13.00.00;-200,0;TRUE;0,5\n"
        "01/08/2024;12.00.00;3;FALSE;0,5\n01/08/2024;12.00.00;4;TRUE;1,5\n01/08/2024;12.00.00;5;TRUE;1\n"
    )
    clock = {"time": ["Date", "Time"], "time_format": "%d/%m/%Y %H.%M.%S"}
    assert both_ways(
        path, stream="@month", missing=-200, where={"on": True, "load": {"max": 1}}, **clock
    ) == (
        [("2024-07", 2.5, NOON), ("2024-08", 5, NOON + DAY)],
        {"missing": 1, "filtered": 2},
    )


@pytest.mark.parametrize(
    "kind",
    [pa.timestamp("ms"), pa.timestamp("ns", "UTC"), pa.timestamp("us", "Asia/Kolkata"), pa.date32()],
    ids=str,
)
@pytest.mark.parametrize("year", [1970, 2024])
def test_parquets_times_are_read_in_their_own_unit_and_zone(tmp_path, kind, year):
    moment = datetime(year, 2, 1, tzinfo=UTC)
    column = pa.array([moment, None], pa.timestamp("s", "UTC")).cast(kind)
    parquet.write_table(pa.table({"x": [1, 2], "t": column}), path := tmp_path / "a.parquet")
    assert both_ways(path, time="t") == ([("all", 1, moment.timestamp() * 1000)], {"null": 1})


def test_what_only_kafka_knows_is_refused_before_the_file_is_opened():
    with pytest.raises(SettingsError, match="@day needs each row's time"):
        next(read_file(Path("none.csv"), Estimator(x="x", stream="@day")))
    with pytest.raises(SettingsError, match="a file has none"):
        next(json_rows(Path("none.csv"), [Estimator(x="x", stream="@key")]))
