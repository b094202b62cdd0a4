"""A model's anomaly and drift events."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from streamsmooth import Density, Regression
from streamsmooth.errors import InputError, SettingsError
from streamsmooth.library import alerts

SPIKE, CHANGE, ROWS = 34_001, 36_000, 40_000  # past the first of the batches that a model cuts a call into
WATCHED = {"anomalies": 0.001, "drift": True}
GRID = {"min": 0, "max": 20, "count": 41}


@pytest.fixture(scope="module")
def scada():
    """One wild row, and later more wind and less power. Every seventh row has no wind."""
    random, row = np.random.default_rng(0), np.arange(ROWS)
    wind = random.normal(8 + (row >= CHANGE), 1.5).round(3)
    power = (100 * wind + random.normal(0, 20, ROWS) - 60 * (row >= CHANGE)).round(1)
    power[SPIKE] += 900
    return pd.DataFrame(
        {
            "wind": np.where(row % 7, wind, np.nan),
            "heading": random.uniform(0, 360, ROWS).round(1),
            "power": power,
            "minutes": random.integers(0, 10, ROWS),
            "time": pd.date_range("2024-01-01", periods=ROWS, freq="5min"),
        }
    )


def regression(**keys):
    return Regression(**{"x": "wind", "y": "power"} | WATCHED | keys)


def taken(model):
    return model.take_anomalies(), model.take_drifts()


def rows_of(events):
    return [event["origin"]["row"] for event in events]


@pytest.mark.parametrize(
    ("model", "columns", "flags"),
    [
        (regression(), {}, "--y power"),
        (Density(x="wind", **WATCHED), {}, ""),
        (
            regression(half_life="7d"),
            {"time": "time", "sample_weight": "minutes"},
            "--y power --half-life 7d --time time --weight minutes",
        ),
    ],
)
def test_the_events_are_those_of_fit(scada, tmp_path, model, columns, flags):
    scada.to_csv(tmp_path / "scada.csv", index=False)
    command = f"streamsmooth fit scada.csv --x wind {flags} --anomalies-to anomalies --drift-to drift"
    done = subprocess.run(
        [sys.executable, "-m", *command.split()], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    model.fit(scada, **{argument: scada[column] for argument, column in columns.items()})
    anomalies, drifts = taken(model)
    assert anomalies and drifts
    for events, file in ((anomalies, "anomalies"), (drifts, "drift")):
        written = list(map(json.loads, (tmp_path / file).read_text().splitlines()))
        own = {"estimator": None, "origin": None}
        assert [event | own for event in events] == [event | own for event in written]
        if file == "anomalies":  # A file's first row is its header, and has the number 1.
            assert rows_of(events) == [row - 2 for row in rows_of(written)]
    assert all(f"row {row + 2:,}  drift" in done.stdout for row in rows_of(drifts))
    assert f"could not judge {model.unjudged:,};" in done.stderr


def test_an_event_names_its_row_however_the_rows_come(scada):
    whole = regression().fit(scada)
    anomalies, drifts = taken(whole)
    assert SPIKE in rows_of(anomalies)
    assert [event["y"] for event in anomalies] == scada.power[rows_of(anomalies)].tolist()
    assert taken(whole) == ([], [])
    cut = regression().partial_fit(scada[:33_000])
    early = cut.take_anomalies()
    with pytest.raises(InputError):
        cut.partial_fit([1.0], [1.0], 1, time=["never"])
    for wind, power in scada[["wind", "power"]][33_000:].to_numpy().tolist():
        cut.partial_fit(wind, power)
    assert (early + cut.take_anomalies(), cut.take_drifts()) == (anomalies, drifts)
    assert cut.unjudged == whole.unjudged > 0


@pytest.mark.parametrize(
    "copy",
    [lambda model: pickle.loads(pickle.dumps(model)), lambda model: model.from_bytes(model.to_bytes())],
)
def test_a_copy_has_the_waiting_events_and_goes_on_alike(scada, copy):
    whole = regression(drift={"min_change": 5}).fit(scada)
    resumed = copy(clone(whole).fit(scada[:35_000])).partial_fit(scada[35_000:])
    assert (taken(resumed), resumed.unjudged) == (taken(whole), whole.unjudged)


def test_the_first_weights_lose_no_event(scada):
    late = regression().fit(scada[:35_000]).partial_fit(scada[35_000:], sample_weight=1)
    assert taken(late) == taken(regression().fit(scada))


def test_fit_forgets_the_events_and_numbers_its_rows_from_zero(scada):
    model = regression().fit(scada).fit(scada[30_000:35_000])
    assert SPIKE - 30_000 in rows_of(model.take_anomalies())
    assert model.take_drifts() == []


@pytest.mark.parametrize("own", [0, 10, 10_000])
def test_a_merged_model_goes_on_judging_and_each_keeps_its_events(scada, own):
    model, other = regression(grid=GRID), regression(grid=GRID).fit(scada[10_000:20_000])
    if own:
        model.fit(scada[:own]).take_anomalies()
    unjudged = model.unjudged + other.unjudged
    assert taken(model.merge(other)) == ([], [])
    assert model.unjudged == unjudged and other.take_anomalies()
    anomalies, drifts = taken(model.partial_fit(scada[20_000:]))
    assert SPIKE - 20_000 + own in rows_of(anomalies)
    assert rows_of(drifts)[0] > CHANGE - 20_000 + own


def test_events_that_nobody_takes_are_dropped_oldest_first_and_counted(scada, monkeypatch):
    monkeypatch.setattr(alerts, "MOST_WAITING", 50)
    every = regression(anomalies=0.1).fit(scada).take_anomalies()
    assert len(every) > 1000  # one call's events are all kept
    model = regression(anomalies=0.1)
    for start in range(0, ROWS, 200):
        model.partial_fit(scada[start : start + 200])
    kept = model.take_anomalies()
    assert 50 <= len(kept) <= 250
    assert kept == every[model.dropped_events :]


def test_taking_a_kind_that_is_off_is_an_error(scada):
    with pytest.raises(SettingsError, match="drift: must be set before fit"):
        regression(drift=False).fit(scada[:100]).take_drifts()
    with pytest.raises(InputError, match="has seen no rows"):
        regression().take_anomalies()


SPARSE = [
    {"points": [8]},
    {"half_life": 5},
    {"x": ["wind", "heading"], "points": [[8, 90], [9, 270]]},
    {
        "x": ["wind", "heading"],
        "period": {"heading": 360},
        "grid": [GRID, {"min": 0, "max": 300, "count": 6}],
    },
]


@pytest.mark.parametrize("keys", SPARSE)
def test_only_a_densitys_anomalies_need_a_grid_and_a_long_memory(scada, keys):
    anomalies, drifts = taken(regression(**keys).fit(scada))
    assert SPIKE in rows_of(anomalies)
    # 0.001 of some 30,000 ordinary rows, to a factor of two.
    assert 15 <= sum(row < CHANGE for row in rows_of(anomalies)) <= 60
    density = Density(**{"x": "wind", "drift": True} | keys)
    for events, field in ((drifts, "power"), (density.fit(scada).take_drifts(), "wind")):
        assert CHANGE < rows_of(events)[0] < CHANGE + 1000
        assert events[0]["field"] == field
    with pytest.raises(SettingsError, match="for a density"):
        density.set_params(anomalies=0.001).fit(scada)
