"""Anomalies: how many rows are flagged, which ones, and within what limits."""

import numpy as np
import pytest
from numpy.random import default_rng

from benchmarks.accuracy.fitting import engine_for
from benchmarks.accuracy.shapes import wave
from benchmarks.change.simulating import (
    NOISE,
    NOISES,
    alerts,
    flagged_share,
    power_at,
    stationary,
)
from streamsmooth.errors import SettingsError


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("noise", NOISES, ids=str)
def test_one_in_a_thousand_ordinary_rows_is_flagged(noise, density):
    assert 0.0007 <= flagged_share(12, 50_000, 11, noise, density) <= 0.0015


def test_an_anomaly_is_judged_by_the_spread_at_its_x_and_gives_its_limits():
    x, y = stationary(default_rng(0), 20_000, varying=True)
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
    found = alerts(*stationary(default_rng(1), 30_000), anomalies={"rate": 0.01, "side": side})
    assert len(found) == pytest.approx(300, rel=0.2) and all(anomaly.score * sign > 0 for anomaly in found)
    assert (found[0].upper_limit if sign < 0 else found[0].lower_limit) is None


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_limits_on_a_plateau_follow_each_sides_own_spread(sign):
    random = default_rng(15)
    wind = random.uniform(3, 20, 60_000)
    losses = random.exponential(100, wind.size) * (random.uniform(size=wind.size) < 0.2)
    errors = random.normal(0, 5, wind.size) - losses
    found = alerts(wind, sign * (power_at(wind) + errors), anomalies=0.001)
    late = [anomaly for anomaly in found if anomaly.row > 20_000 and anomaly.x["a"] > 13]
    far, near = np.sort(sign * np.median([(a.lower_limit, a.upper_limit) for a in late], axis=0)) - 1500
    # Each side's limit rests on some 20 rows beyond it.
    assert [far, near] == pytest.approx(np.quantile(errors, [0.0005, 0.9995]), rel=0.25)


def test_a_densitys_anomaly_is_a_value_that_is_hardly_ever_seen():
    x = default_rng(2).lognormal(3, 0.5, 20_000)
    x[9000] = 1e6
    found = {anomaly.row: anomaly for anomaly in alerts(x, None, anomalies=0.001, transform={"a": "log"})}
    assert (found[9000].x, found[9000].expected, found[9000].score) == ({"a": 1e6}, 0, 0)
    assert all(
        a.score <= 0.001 and a.expected < a.lower_limit and not 7 < a.x["a"] < 60 for a in found.values()
    )


@pytest.mark.parametrize("half_life", [None, 500])
@pytest.mark.parametrize("fault", ["burst", "wild", "parked"])
def test_a_fault_does_not_blind_a_stream_to_later_anomalies(fault, half_life):
    x, y = stationary(default_rng(11), 40_000)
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
    assert 70 <= len(alerts(getattr(default_rng(12), law)(100_000), None, anomalies=0.001, **settings)) <= 150


@pytest.mark.parametrize("seed", range(6))
def test_neither_of_two_common_values_is_an_anomaly(seed):
    assert not alerts((default_rng(seed).uniform(size=20_000) < 0.4).astype(float), None, anomalies=0.001)


@pytest.mark.parametrize(
    "settings", [{"points": [5]}, {"half_life": 20}, {"period": {"a": 9}, "points": list(range(9))}], ids=str
)
def test_settings_that_leave_no_density_to_judge_by_are_refused(settings):
    with pytest.raises(SettingsError, match="anomalies"):
        engine_for(regression=False, anomalies=0.001, **settings)


def test_a_density_that_has_had_one_value_flags_the_first_other():
    x = np.full(8000, 5.0)
    x[6000] = 105
    assert [anomaly.row for anomaly in alerts(x, None, anomalies=0.001)] == [6000]
