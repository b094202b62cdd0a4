"""Anomalies and drift, with small versions of their benchmarks."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.fitting import engine_for, one_stream
from benchmarks.accuracy.shapes import wave
from benchmarks.change import drift
from benchmarks.change.simulating import NOISE, alerts, drift_starts, flagged_share, stationary
from streamsmooth.errors import SettingsError


def random(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("heavy", [False, True])
@pytest.mark.parametrize("correlation", [0, 0.9])
def test_one_in_a_thousand_ordinary_rows_is_flagged(correlation, heavy, density):
    assert 0.0007 <= flagged_share(12, 50_000, 11, correlation, heavy, density) <= 0.0015


def test_an_anomaly_is_judged_by_the_spread_at_its_x_and_gives_its_limits():
    x, y = stationary(random(), 20_000, varying=True)
    x[[15_000, 16_000]] = 0.05, 0.95
    y[[15_000, 16_000]] = wave(x[[15_000, 16_000]]) - 0.5
    found = {anomaly.row: anomaly for anomaly in alerts(x, y + 100, anomalies=0.001)}
    assert 16_000 not in found and min(found) >= 500
    anomaly, deviation = found[15_000], NOISE * 0.24
    assert (anomaly.x, anomaly.y, anomaly.count) == ({"a": 0.05}, y[15_000] + 100, 15_001)
    assert anomaly.expected == pytest.approx(100 + wave(0.05), abs=0.02)
    assert anomaly.upper_limit - anomaly.expected == pytest.approx(3.29 * deviation, rel=0.2)
    assert anomaly.score == pytest.approx(-0.5 / (deviation * np.sqrt(2 / np.pi)), rel=0.2)
    assert all(not found.lower_limit <= found.y <= found.upper_limit for found in found.values())


@pytest.mark.parametrize(("side", "sign"), [("below", -1), ("above", 1)])
def test_one_side_takes_the_whole_rate(side, sign):
    found = alerts(*stationary(random(1), 30_000), anomalies={"rate": 0.01, "side": side})
    assert len(found) == pytest.approx(300, rel=0.2) and all(anomaly.score * sign > 0 for anomaly in found)
    assert (found[0].upper_limit if sign < 0 else found[0].lower_limit) is None


def test_a_densitys_anomaly_is_a_value_that_is_hardly_ever_seen():
    x = random(2).lognormal(3, 0.5, 20_000)
    x[9000] = 1e6
    found = {anomaly.row: anomaly for anomaly in alerts(x, None, anomalies=0.001, transform={"a": "log"})}
    assert (found[9000].x, found[9000].expected, found[9000].score) == ({"a": 1e6}, 0, 0)
    assert all(
        a.score <= 0.001 and a.expected < a.lower_limit and not 7 < a.x["a"] < 60 for a in found.values()
    )


def test_an_exact_line_has_no_anomalies_and_no_drift():
    x = random(3).uniform(size=20_000)
    assert len(alerts(x, 3 * x + 1, anomalies=0.001, drift=True)) <= 30
    assert not drift_starts(x, 3 * x + 1)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_false_alarms_are_rare(correlation):
    assert drift.false_alarms(drift_starts, correlation, 60, 11) <= drift.MOST_FALSE_ALARMS


@pytest.mark.parametrize("name", ["Independent", "AR(0.9)"])
def test_half_a_deviation_is_found_in_time(name):
    assert drift.median_delay(drift_starts, drift.CHANGES[name], 30, 11) <= drift.CHANGES[name].most_delay


@pytest.mark.parametrize(
    "settings",
    [{}, {"half_life": 300}, {"bandwidth": 0.05, "grid": {"min": 0, "max": 1, "count": 50}}],
    ids=str,
)
def test_a_drift_says_where_and_by_how_much_and_ends(settings):
    def with_a_dip(seed):
        x, y = stationary(random(seed), 20_000)
        y[6000:9000] -= 0.6 * (x[6000:9000] > 0.7)
        return alerts(x, y, drift=True, **settings)

    started, ended = with_a_dip(4)
    assert (started.state, ended.state) == ("started", "ended")
    assert 6000 < started.row < 6700 < 9000 < ended.row
    # One run's end varies by some 500 rows.
    assert np.median([with_a_dip(seed)[1].row for seed in range(9)]) < 11_000
    assert started.at["a"] > 0.7 and started.reference == pytest.approx(wave(started.at["a"]), abs=0.15)
    assert started.change == pytest.approx(-0.6, rel=0.3) == started.recent - started.reference
    assert abs(ended.change) < 0.2


def test_min_change_leaves_out_small_changes():
    x, y = stationary(random(5), 20_000)
    y[10_000:] += 0.3
    assert drift_starts(x, y, drift={"min_change": 0.2}) and not drift_starts(x, y, drift={"min_change": 0.6})


def test_a_lasting_change_becomes_the_new_normal():
    x, y = stationary(random(6), 50_000)
    y[5000:] += 2
    assert [(alert.state, alert.row // 1000) for alert in alerts(x, y, drift=True)] == [
        ("started", 5),
        ("ended", 25),
    ]


def test_drift_of_a_density_and_on_two_axes():
    x = random(7).normal(size=(14_000, 2))
    y = x.sum(axis=1) + random(8).normal(0, 0.3, 14_000)
    y[10_000:] += 0.3 * (x[10_000:, 1] > 0.5)
    (started,) = alerts(x, y, drift=True)
    assert 10_000 < started.row < 11_000 and started.at["b"] > 0.3 and started.change > 0
    x[10_000:] *= 1.5
    (started,) = alerts(x[:, 0], None, drift=True)
    assert 10_000 < started.row < 12_000 and abs(started.at["a"]) < 1 and started.change < 0


@pytest.mark.parametrize("regression", [True, False])
def test_batches_reading_and_restoring_change_no_alert(regression):
    x, y = stationary(random(9), 9000)
    x, y[5000:] = x * np.linspace(1, 3, 9000).round(), y[5000:] + 1
    settings = {"half_life": "1h", "anomalies": 0.01, "drift": True, "regression": regression, "window": 70}
    rows = one_stream(x, y if regression else None)._replace(time=1.7e12 + 1e3 * np.arange(9000))
    whole, cut, found = engine_for(**settings), engine_for(**settings), []
    whole.fold(rows)
    for part in np.split(np.arange(9000), np.sort(random(10).choice(np.arange(1, 9000), 60, replace=False))):
        cut.fold(one_stream(x[part], y[part] if regression else None)._replace(time=rows.time[part]))
        found += [replace(alert, row=part[alert.row]) for alert in cut.take_alerts()]
        previous, cut = cut, engine_for(**settings)
        previous.curve("all")
        cut.restore("all", previous.snapshot("all"))
    assert found == whole.take_alerts() and len({type(alert) for alert in found}) == 2
    assert cut.snapshot("all") == whole.snapshot("all")


@pytest.mark.parametrize("half_life", [None, 500])
@pytest.mark.parametrize("fault", ["burst", "wild", "parked"])
def test_a_fault_does_not_blind_a_stream_to_later_anomalies(fault, half_life):
    x, y = stationary(random(11), 40_000)
    rows, value = {"burst": (slice(10_000, 10_500), 5), "wild": (10_000, 9999), "parked": (slice(800), 0)}[
        fault
    ]
    y[rows], x[10_000] = value, 0.05
    spikes = np.arange(21_999, 40_000, 2000)
    x[spikes] = np.linspace(0.6, 0.95, 10)
    y[spikes] = wave(x[spikes]) + 10 * NOISE
    assert set(spikes) <= {anomaly.row for anomaly in alerts(x, y, anomalies=0.001, half_life=half_life)}


@pytest.mark.parametrize(
    ("law", "settings"),
    [("standard_cauchy", {}), ("standard_normal", {"grid": {"min": -2, "max": 2, "count": 50}})],
    ids=str,
)
def test_a_density_keeps_to_its_rate_where_it_is_zero_or_has_no_targets(law, settings):
    assert 70 <= len(alerts(getattr(random(12), law)(100_000), None, anomalies=0.001, **settings)) <= 150


@pytest.mark.parametrize("seed", range(6))
def test_neither_of_two_common_values_is_an_anomaly(seed):
    assert not alerts((random(seed).uniform(size=20_000) < 0.4).astype(float), None, anomalies=0.001)


def test_a_short_half_life_leaves_the_long_run_curve_alone():
    x, y = stationary(random(13), 25_000)
    y[20_000:] += 1
    assert [row // 1000 for row in drift_starts(x, y, half_life=50)] == [20]


def test_a_density_that_leaves_its_grid_is_reported_as_gone():
    x = random(14).normal(size=12_000) + 100 * (np.arange(12_000) >= 10_000)
    (started,) = alerts(x, None, drift=True, grid={"min": -5, "max": 5, "count": 50})
    assert abs(started.at["a"]) < 0.7 and started.recent < started.reference / 3


@pytest.mark.parametrize(
    "settings", [{"points": [5]}, {"half_life": 20}, {"period": {"a": 9}, "points": list(range(9))}], ids=str
)
def test_settings_that_leave_nothing_to_judge_by_are_refused(settings):
    with pytest.raises(SettingsError, match="anomalies"):
        engine_for(anomalies=0.001, **settings)
