"""A density's zeros on a log axis are observations, though they have no place on its scale."""

import json

import numpy as np
import pytest

from benchmarks.accuracy.fitting import engine_for, fitted, one_stream
from streamsmooth import Density, Estimate, Regression
from streamsmooth.cli.terminal.event_lines import text_line
from streamsmooth.engine.alerts import Anomaly, Drift
from streamsmooth.figures.curves import guide
from streamsmooth.kafka.following import Update
from tests.schemas.published import validator

LOG = {"transform": {"a": "log"}}
GIVEN = {"bandwidth": 0.4, "points": [0.5, 1, 3], **LOG}


def latencies(count, share=0.25, seed=0):
    random = np.random.default_rng(seed)
    return random.lognormal(0.5, 0.6, count) * (random.random(count) >= share)


def drifts(engine):
    return [alert for alert in engine.take_alerts() if isinstance(alert, Drift)]


def test_zeros_are_in_the_count_the_quantiles_and_the_mass():
    x = np.floor(np.random.default_rng(3).lognormal(0.8, 1, 9000))
    curve = fitted(x, quantiles=[0.1, 0.5, 0.95], **LOG).curve("all")
    assert (curve.count, curve.mass_at_zero) == (9000, np.mean(x == 0))
    assert [*curve.quantiles.values()] == np.quantile(x, [0.1, 0.5, 0.95], method="inverted_cdf").tolist()
    assert curve.quantiles[0.1] == 0


def test_the_curve_is_that_of_the_other_rows_times_their_share():
    x = latencies(4000)
    curve, others = (fitted(rows, **LOG).curve("all") for rows in (x, x[x > 0]))
    assert curve.band.value == pytest.approx(others.band.value * np.mean(x > 0))
    # The trapezoid rule, on a smooth curve.
    assert np.trapezoid(curve.band.value, curve.points["a"]) == pytest.approx(np.mean(x > 0), abs=0.01)


def test_intervals_hold_when_most_rows_are_zero():
    truth = 0.2 * np.exp(-(0.5**2) / (2 * 0.6**2)) / (0.6 * np.sqrt(2 * np.pi))
    bands = [fitted(latencies(5000, 0.8, seed), **GIVEN).curve("all").band for seed in range(300)]
    # 0.95, less three standard errors of 300 trials.
    assert np.mean([band.lower[1] <= truth <= band.upper[1] for band in bands]) > 0.91


def test_a_zero_on_any_log_axis_counts_and_one_on_a_plain_axis_is_smoothed():
    x = np.column_stack([latencies(2000, 0.1, seed) for seed in range(3)])
    curve = fitted(x, transform={"a": "log", "c": "log"}).curve("all")
    assert (curve.count, curve.mass_at_zero) == (2000, np.mean((x[:, 0] == 0) | (x[:, 2] == 0)))


@pytest.mark.parametrize("half_life", [300, "300s"])
def test_the_share_forgets_by_the_half_life(half_life):
    x = np.r_[latencies(2000, 0.1), latencies(400, 0.7), np.zeros(200)]
    engine = engine_for(1, False, half_life=half_life, **LOG)
    engine.fold(one_stream(x)._replace(time=1000.0 * np.arange(x.size)))
    weights = 0.5 ** (np.arange(x.size)[::-1] / 300)
    assert engine.curve("all").mass_at_zero == pytest.approx(np.average(x == 0, weights=weights))
    assert engine.curve("all").time == 1000 * (x.size - 1)


@pytest.mark.parametrize("half_life", [None, 700, "700s"])
def test_neither_cuts_nor_snapshots_change_the_state_or_the_alerts(half_life):
    x = np.r_[np.zeros(30), latencies(3000, 0.05), latencies(1500, 0.5)]
    settings = {"half_life": half_life, "anomalies": 0.01, "drift": True, **LOG}
    time = 1000.0 * np.arange(x.size)
    whole = engine_for(1, False, **settings)
    whole.fold(one_stream(x)._replace(time=time))
    cut = engine_for(1, False, **settings)
    for part in np.split(np.arange(x.size), np.arange(7, x.size, 97)):
        cut.fold(one_stream(x[part])._replace(time=time[part]))
        cut.restore("all", cut.snapshot("all"))
    assert cut.snapshot("all") == whole.snapshot("all")
    counts = [alert.count for alert in whole.take_alerts()]
    assert counts and counts == [alert.count for alert in cut.take_alerts()]


@pytest.mark.parametrize("cut", [0, 50, 600, 1250])
def test_merging_adds_the_zeros_even_of_a_side_that_has_nothing_else(cut):
    x = np.r_[np.zeros(50), latencies(1200), np.zeros(50)]
    merged = (
        Density(x="a", **GIVEN).partial_fit(x[:cut]).merge(Density(x="a", **GIVEN).fit(x[cut:])).estimate()
    )
    whole = Density(x="a", **GIVEN).fit(x).estimate()
    assert (merged.count, merged.mass_at_zero) == (1300, whole.mass_at_zero)
    assert merged.value == pytest.approx(whole.value)


@pytest.mark.parametrize("settings", [LOG, GIVEN])
def test_a_stream_of_zeros_only_has_an_event_that_every_reader_takes(settings):
    model = Density(x="a", quantiles=[0.5], **settings).fit(np.zeros(700))
    message = model.estimate().to_json()
    validator("estimate").validate(event := json.loads(message))
    estimate = Estimate.from_json(message)
    assert (estimate.count, estimate.mass_at_zero, estimate.quantiles) == (700, 1, {0.5: 0})
    assert not estimate.value.any() and not np.nan_to_num(estimate.at([1.0])).any()
    assert model.score([0.0, 0.0]) == 0
    assert estimate.plot().layout.xaxis.type == "log" and "100% of the mass" in guide([event])
    assert "zeros 100%" in text_line(Update("estimates", "latency", "all", message.encode()))
    assert model.partial_fit(latencies(700, 0)).estimate().mass_at_zero == 0.5


@pytest.mark.parametrize(("usual", "changed"), [(0, 0.1), (0.2, 0.4), (0.3, 0), (0.2, 1), (1, 0.8)])
def test_a_change_in_the_share_of_zeros_is_a_drift_that_ends(usual, changed):
    x = np.r_[latencies(6000, usual), latencies(1500, changed, 1), latencies(4000, usual, 2)]
    started, ended = drifts(fitted(x, drift=True, **LOG))
    assert (started.state, started.at, ended.state) == ("started", {"a": 0}, "ended")
    assert 6000 < started.count <= 6800 and ended.count > 7500
    assert np.sign(started.change) == np.sign(changed - usual)
    # Three standard errors of a share of 6,000 rows, and the first subgroup of the change.
    assert started.reference == pytest.approx(usual, abs=0.035)


def test_a_steady_share_of_zeros_raises_nothing_and_a_rare_zero_is_an_anomaly():
    alerts = fitted(latencies(30_000), drift=True, anomalies=0.001, **LOG).take_alerts()
    assert all(isinstance(alert, Anomaly) and alert.x["a"] > 0 for alert in alerts)
    x = latencies(5000, 0)
    x[4000] = 0
    alerts = fitted(x, anomalies=0.001, **LOG).take_alerts()
    assert [alert.count for alert in alerts if alert.x["a"] == 0] == [4001]


def test_negative_rows_are_skipped_and_a_regression_names_its_zeros():
    assert Density(x="a", **LOG).fit([-1, 0, 1e-200, 2, 3]).skipped == {"out-of-bounds": 1}
    assert Density(x="a", bounds={"a": [1, 9]}, **LOG).fit([0, 2, 3]).skipped == {"out-of-bounds": 1}
    model = Regression(x="a", y="y", transform={"a": "log", "y": "log"}).fit([0, 1, -1, 2], [1, 0, 1, 2])
    assert model.skipped == {"log-of-zero": 2, "out-of-bounds": 1}
