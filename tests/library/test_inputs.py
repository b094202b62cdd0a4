from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamsmooth import Density, Regression
from streamsmooth.errors import InputError

RANDOM = np.random.default_rng(0)
COLUMNS = {"wind": RANDOM.uniform(0, 10, 600), "heat": RANDOM.uniform(0, 30, 600)}
POWER = 2 * COLUMNS["wind"] - COLUMNS["heat"]
TABLES = pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])


@TABLES
def test_columns_name_the_axes_and_are_found_by_name_later(table):
    model = Regression().fit(table(COLUMNS), pd.Series(POWER, name="power"))
    assert list(model.estimate().points) == ["wind", "heat"] and model.estimate().y == "power"
    swapped = table({"site": ["a"], "heat": [20.0], "wind": [4.0]})
    for value_at in (model.predict, model.estimate().at):
        assert value_at(swapped) == pytest.approx(-12) and value_at([4, 20]) == pytest.approx(-12)
        with pytest.raises(
            InputError, match=r"must have the columns \['wind', 'heat'\], got \['wind', 'h'\]"
        ):
            value_at(table({"wind": [1], "h": [2]}))


@TABLES
def test_x_and_y_choose_columns_of_one_table(table):
    rows = table(COLUMNS | {"power": POWER})
    expected = Regression(y="power").fit(COLUMNS, POWER).estimate().to_json()
    assert Regression(x=["wind", "heat"], y="power").fit(rows).estimate().to_json() == expected
    assert Regression(y="power").fit(rows).estimate().to_json() == expected


def test_a_series_names_its_axis_and_another_is_refused():
    wind = pl.Series("wind", COLUMNS["wind"])
    model = Regression().fit(wind, 2 * wind)
    assert model.predict([3]) == pytest.approx(6) and list(model.feature_names_in_) == ["wind"]
    with pytest.raises(InputError, match="got \\['heat'\\]"):
        model.partial_fit(wind.alias("heat"), wind)


@pytest.mark.parametrize(
    "given",
    [
        np.ma.masked_equal([1, -9, 2, 4], -9),
        np.ma.masked_equal([[1.0], [-9], [2], [4]], -9),
        pd.Series([1, None, 2, 4], dtype="Int64"),
        pd.Series([1, None, 2, 4], dtype="Float32"),
        pd.Series([1, None, 2, 4], dtype="double[pyarrow]"),
        pd.Series([1, None, 2, 4], dtype="category"),
        pd.Series(["1", None, "2.0", "4"]),
        pd.DataFrame([1, pd.NA, 2, 4]),
        pl.Series([1, None, 2, 4]),
        pa.array([1, None, 2, 4]),
        (Decimal(1), None, np.float32(2), 4),
    ],
)
def test_nulls_are_skipped_in_every_container(given):
    model = Density().fit(given)
    assert model.estimate().to_json() == Density().fit([1, 2, 4]).estimate().to_json()
    assert model.skipped == {"null": 1}
    assert np.isnan(model.predict(given)).tolist() == [False, True, False, False]


@pytest.mark.parametrize("singly", [False, True])
def test_rows_outside_the_domain_and_missing_readings_are_counted(singly):
    model = Density(transform={"x0": "log"}, bounds={"x0": [0, 100]}, missing=99)
    x = [1, 0, 2, -3, 101, 99, 5, np.nan, 10**400]
    for rows in x if singly else [x]:
        model.partial_fit(rows)
    assert model.skipped == {"out-of-bounds": 2, "missing": 1, "nan": 1, "out-of-range": 1}
    assert model.estimate().count == 4


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, "high"], [1, 2], "x0: row 1 must be a number, got 'high'"),
        ([1, 2], [1, 2j], "y: row 0 must be a number"),
        ([1, 2], [1], "y: must have 2 rows like x0, got 1"),
        (1, None, "y: must be given"),
        ([1, 2], [[1, 2], [3, 4]], "y: must be one column, got 2"),
        ([[1, 2]], [1], r"x: must have a column for each of \['x0'\], got 2"),
        ([[1], [2, 3]], [1, 2], "x: every row must have the same length"),
        (np.ones((2, 1, 1)), [1, 2], r"x: must have the shape \(rows,\) or \(rows, axes\)"),
    ],
)
def test_unusable_input_is_named_and_changes_nothing(x, y, message):
    model = Regression().fit([1, 2, 3], [1, 2, 3])
    with pytest.raises(InputError, match=message):
        model.partial_fit(x, y)
    assert model.estimate().count == 3 and not model.skipped


def test_nothing_to_estimate_from_says_why():
    with pytest.raises(InputError, match="call fit or partial_fit first"):
        Density().predict([1])
    with pytest.raises(InputError, match="skipped 2 nan"):
        Density().fit([np.nan, np.nan])
    assert Density().partial_fit([]).partial_fit([np.nan]).partial_fit([1, 2]).estimate().count == 2


def test_the_callers_array_may_be_reused_at_once():
    model, cell = Density().partial_fit([0.0]), np.zeros(1)
    for cell[0] in range(1, 50):
        model.partial_fit(cell)
    assert model.estimate().to_json() == Density().fit(range(50)).estimate().to_json()


NOON = datetime(2024, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "time",
    [
        [NOON, None],
        ["2024-07-01T14:00:00+02:00", "2024-06-30"],
        [NOON.timestamp(), 1e9],
        np.array(["2024-07-01T12", "NaT"], "datetime64[ns]"),
        pd.Series([NOON, NOON]).dt.tz_convert("Asia/Tokyo"),
        pl.Series([NOON, NOON]).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_times_reach_the_estimate(time):
    assert Density().partial_fit([1, 2], time=time).estimate().time == NOON


def test_a_time_that_is_none_is_refused():
    with pytest.raises(InputError, match=r"time: row 0 must be a datetime.*got '1/2/24'"):
        Density().fit([1], time=["1/2/24"])


def test_each_time_of_a_mixed_list_keeps_its_own_unit():
    early = datetime(1971, 1, 1)
    for noon in (NOON.timestamp(), NOON.isoformat(), np.datetime64("2024-07-01T12")):
        assert Density().fit([1, 2], time=[noon, early]).estimate().time == NOON
    assert Density().fit([1, 2], time=[None, early]).estimate().time == early.replace(tzinfo=UTC)


@pytest.mark.parametrize("time", [pd.to_timedelta([2000], "D"), [timedelta(2000)]])
def test_a_duration_is_no_time(time):
    with pytest.raises(InputError, match="time: row 0 must be a datetime"):
        Density().fit([1], time=time)


def test_forgetting_by_time_refuses_rows_without_times():
    model = Density(half_life="7d")
    with pytest.raises(InputError, match="time: must be given"):
        model.fit([1, 2])
    model.fit([1, 2], time=[NOON, None])
    with pytest.raises(InputError, match="time: must be given"):
        model.partial_fit(3.0)
    assert model.estimate().count == 2


@pytest.mark.parametrize(
    "moment",
    [timedelta(seconds=3), pd.Timedelta("3s"), np.timedelta64(3, "s"), np.datetime64("1970-01-01T00:00:03")],
)
def test_durations_and_datetimes_in_a_list_are_milliseconds(moment):
    line = Regression().fit(1000 * COLUMNS["wind"], COLUMNS["wind"])
    assert line.predict([moment, None]) == pytest.approx([3, np.nan], nan_ok=True)


@pytest.mark.parametrize("axes", [["wind"], ["wind", "heat"]])
def test_a_row_of_a_pandas_frame_is_one_row(axes):
    frame = pd.DataFrame({"power": POWER} | COLUMNS)
    model = Regression(x=axes, y="power").fit(frame[:-1])
    for value_at in (model.predict, model.estimate().at):
        assert value_at(frame.iloc[0]).tolist() == value_at(frame[:1]).tolist()
    whole = Regression(x=axes, y="power").fit(frame)
    assert model.partial_fit(frame.iloc[-1]).estimate().to_json() == whole.estimate().to_json()


def test_a_missing_reading_has_no_prediction_at_either_width():
    model = Regression(missing=1.1).fit(COLUMNS["wind"], POWER)
    assert np.isnan([model.predict(np.array([1.1], kind)) for kind in "fd"]).all()


def test_a_plot_has_the_models_log_axes():
    logs = {"x0": "log", "y": "log"}
    model = Regression(transform=logs, points=[1, 3, 9]).fit(COLUMNS["wind"], COLUMNS["heat"])
    layout = model.estimate().plot().layout
    assert (layout.xaxis.type, layout.yaxis.type) == ("log", "log")


def test_a_failure_to_save_names_the_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/wind\.model"):
        Density().fit([1, 2]).save(tmp_path / "absent" / "wind.model")
