import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Cyclopts application invoked without tokens")
CURVE = ("--x", "wind", "--y", "power", "--stream", "turbine")
SPIKE, CHANGE = 4001, 8000  # indices of records; odd ones are T2's


@pytest.fixture(scope="module")
def scada():
    """Power is 100 wind. T2 has one spike and later loses 40, and every seventh record has no wind."""
    random, index = np.random.default_rng(0), np.arange(12_000)
    wind = random.uniform(3, 13, index.size).round(3)
    power = 100 * wind + random.normal(0, 20, index.size) - 40 * (index % 2) * (index >= CHANGE)
    power[SPIKE] += 500
    times = pd.date_range("2024-01-01", periods=index.size, freq="5min").strftime("%Y-%m-%dT%H:%M:%SZ")
    columns = {"turbine": np.where(index % 2, "T2", "T1"), "wind": np.where(index % 7, wind, np.nan)}
    return pd.DataFrame({**columns, "power": power.round(1), "time": times})


@pytest.fixture
def file(scada, tmp_path):
    scada.to_csv(tmp_path / "scada.csv", index=False)
    return tmp_path / "scada.csv"


def events_in(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl", "arrays"])
def test_an_anomalys_origin_is_the_row_that_holds_it(run, scada, file, tmp_path, kind):
    first_row, width = 2 if kind == "csv" else 1, 3 if kind == "arrays" else 1
    if kind == "parquet":
        scada.to_parquet(file, row_group_size=1000)
    elif kind == "jsonl":
        scada.to_json(file, orient="records", lines=True)
    elif kind == "arrays":
        records = json.loads(scada.to_json(orient="records"))
        file.write_text("\n".join(json.dumps(records[at : at + 3]) for at in range(0, len(records), 3)))
    status, _, err = run(file, *CURVE, "--anomalies-to", tmp_path / "odd.jsonl", "--format", "json")
    events = events_in(tmp_path / "odd.jsonl")
    assert status == 0
    assert err.endswith(f"found {len(events)} anomalies\n")
    places = [(event["origin"]["row"] - first_row) * width + event["origin"]["index"] for event in events]
    assert SPIKE in places
    found = [[event["stream"], event["x"]["wind"], event["y"]] for event in events]
    assert found == scada.loc[places, ["turbine", "wind", "power"]].to_numpy().tolist()
    assert {event["origin"]["file"] for event in events} == {str(file)}


def test_the_summary_counts_anomalies_and_lists_the_drift_that_the_files_hold(run, scada, file, tmp_path):
    odd, drifts = tmp_path / "odd.jsonl", tmp_path / "drift.jsonl"
    flags = "--time", "time", "--half-life", "7d", "--anomalies", "0.01"
    status, out, err = run(file, *CURVE, *flags, "--anomalies-to", odd, "--drift-to", drifts)
    [drift], streams = events_in(drifts), [event["stream"] for event in events_in(odd)]
    assert (status, drift["stream"], drift["state"]) == (0, "T2", "started")
    assert drift["change"] == pytest.approx(-40, abs=15)  # the largest of several means of about 50 rows
    assert err.endswith("found 1 drift\n")
    counts = dict(re.findall(r"(T\d) +5,14\d +(\d+) ", out))
    assert counts == {stream: str(streams.count(stream)) for stream in ("T1", "T2")}
    finding = r"centre of power (\S+) \(-[\d.]+%\) at wind = ([\d.]+),"
    line = re.search(rf"T2  (\S+)  row ([\d,]+)  drift started: {finding}", out)
    record = int(line[2].replace(",", "")) - 2
    assert record > CHANGE
    assert line[1] == drift["time"] == scada.time[record]
    assert [float(line[3]), float(line[4])] == pytest.approx([drift["change"], drift["at"]["wind"]], abs=0.05)


@pytest.mark.parametrize(
    ("flags", "tally"),
    [
        (["--drift"], "found 1 drift"),
        (["--drift", "--half-life", "5000"], "found 1 drift"),
        (["--drift", "{ min_change = 20 }"], "found 1 drift"),
        (["--drift", "{ min_change = 200 }"], "found 0 drifts"),
        (["--drift", "false"], "null)"),
    ],
)
def test_drift_is_a_switch_or_a_table(run, file, flags, tally):
    status, _, err = run(file, *CURVE, *flags)
    assert status == 0
    assert err.endswith(f"{tally}\n")


def test_a_further_change_is_listed_and_is_no_second_drift(run, scada, file):
    scada.assign(power=scada.power - 300 * (scada.index % 2) * (scada.index >= 10_500)).to_csv(file)
    _, out, err = run(file, *CURVE, "--drift")
    assert err.endswith("found 1 drift; found 1 further change\n")
    assert re.findall(r"T2  row \S+  drift ([a-z ]+):", out) == ["started", "changed again"]


def test_rows_that_nothing_could_judge_are_counted(run, scada, file):
    def unjudged(*flags):
        found = re.search(r"could not judge ([\d,]+)", run(file, *CURVE, *flags)[2])
        return found and int(found[1].replace(",", ""))

    assert unjudged() is None
    assert 2 * 1000 <= unjudged("--drift", "--warmup", "1000") < 2 * 1100  # a few more lie on new ground
    assert 2 * 2000 <= unjudged("--drift", "--warmup", "2000") < 2 * 2100


def test_a_run_replaces_the_last_ones_events_only_if_it_has_data(run, file, tmp_path):
    (drifts := tmp_path / "drift.jsonl").write_text("earlier")
    assert run(file, "--x", "wnd", "--drift-to", drifts)[0] == 2
    assert drifts.read_text() == "earlier"
    assert run(file, "--x", "wind", "--drift-to", drifts)[0] == 0
    assert drifts.read_text() == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--drift-to scada.csv", "--drift-to: must not be the same file as the input"),
        ("--anomalies-to link", "--anomalies-to: must not be the same file as the input"),
        ("--anomalies-to a --drift-to ./a", "--drift-to: must not be the same file as --anomalies-to"),
        ("--drift-to none/a", "--drift-to: must be a file in a folder that exists"),
        ("--drift-to a --drift false", "--drift-to: needs drift to be on"),
        ("--half-life 7d", "name its column with --time"),
    ],
)
def test_wrong_flags_are_refused_and_nothing_is_written(run, file, monkeypatch, flags, message):
    monkeypatch.chdir(file.parent)
    os.link(file, "link")
    before = file.read_bytes()
    status, _, err = run(file, *CURVE, *flags.split())
    assert status == 2
    assert message in err
    assert {path.read_bytes() for path in file.parent.iterdir()} == {before}


def test_the_file_behind_standard_input_is_not_overwritten(file):
    command = [sys.executable, "-m", "streamsmooth", "fit", "-", *CURVE, "--drift-to", file]
    with file.open() as data:
        done = subprocess.run(command, stdin=data, capture_output=True, text=True)
    assert done.returncode == 2
    assert "same file as the input" in done.stderr
