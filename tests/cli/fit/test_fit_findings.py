"""`fit` says what it found in the rows, and what it could not use."""

import json

import numpy as np
import pytest

from streamsmooth.engine import lifecycle

pytestmark = pytest.mark.filterwarnings("ignore:Cyclopts application invoked without tokens")
CURVE = ("--x", "wind", "--y", "power", "--stream", "turbine")
WINDS = np.random.default_rng(0).uniform(1, 20, 400).round(2).tolist()


def written(path, rows):
    if path.suffix == ".csv":
        lines = ["turbine,wind,power", *(",".join(map(str, row)) for row in rows)]
    else:
        lines = [json.dumps(dict(zip(("turbine", "wind", "power"), row, strict=True))) for row in rows]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("name", ["farm.csv", "farm.jsonl"])
def test_sentinels_and_unused_streams_are_named_and_the_advice_works(run, tmp_path, name):
    rows = [("T1", wind, 70 * wind) for wind in WINDS] + [("T2", wind, "") for wind in WINDS]
    rows += [("T3", wind, -999.9) for wind in WINDS[:100]] + [("T1", "", 5), ("", 3, 5), ("T4", "calm", 5)]
    path = written(tmp_path / name, rows)
    status, _, err = run(path, *CURVE, "--missing", "-1")
    assert status == 0
    assert (
        "power is -999.9 in 20% of the rows used. If that means no reading, set missing = [-1, -999.9]" in err
    )
    assert err.endswith("no usable row in streams 'T2' (null), 'T4' (not-a-number)\n")
    _, _, err = run(path, *CURVE, "--missing", "-999.9", "--where", '{turbine={in=["T1","T3"]}}')
    assert "no reading" not in err and err.endswith("no usable row in stream 'T3' (missing)\n")


def test_the_summary_has_the_share_of_zeros(run, tmp_path):
    path = written(tmp_path / "farm.csv", [("T1", wind, 1) for wind in WINDS + [0] * 100])
    _, out, err = run(path, "--x", "wind", "--transform", '{wind="log"}', "--quantiles", "0.1")
    assert err.endswith("used 500 of 500 rows\n") and "zeros" in out and "20%" in out
    _, _, err = run(path, *CURVE, "--transform", '{wind="log"}')
    assert "skipped 100 (100 log-of-zero)" in err
    path = written(tmp_path / "calm.csv", [("T1", 0, 1)] * 9)
    status, out, _ = run(path, "--x", "wind", "--transform", '{wind="log"}', "--plot", tmp_path / "calm.html")
    assert status == 0 and "100%" in out


def test_the_rows_of_a_stream_that_is_set_aside_are_not_said_to_be_used(run, tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "empty_full_buffer", lambda _: 1 / 0)
    path = written(tmp_path / "farm.csv", [("T1", wind, wind) for wind in WINDS])
    _, out, err = run(path, *CURVE, "--format", "json")
    used = json.loads(out)["count"]
    assert used < 400
    assert f"used {used} of 400 rows; refused {400 - used} whose streams were set aside ('T1')" in err


@pytest.mark.parametrize("name", ["farm.csv", "farm.jsonl"])
def test_a_weight_is_used_and_its_zeros_and_negatives_are_counted(run, tmp_path, name):
    path = written(tmp_path / name, [("T1", 1, 3), ("T1", 2, 1), ("T1", 1.5, 0), ("T1", 1.5, -4)])
    given = "--x", "wind", "--weight", "power", "--bandwidth", "0.1", "--points", "[1, 2]"
    _, out, err = run(path, *given, "--format", "json")
    assert json.loads(out)["value"] == pytest.approx([7.5 * 3 / 4, 7.5 / 4])
    assert "skipped 1 (1 zero-weight); could not read 1 (1 negative-weight)" in err
