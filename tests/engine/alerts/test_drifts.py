"""The course of a drift: its start, further changes, and its end."""

import numpy as np
import pytest
from numpy.random import default_rng

from benchmarks.accuracy.shapes import wave
from benchmarks.change import drift
from benchmarks.change.incidents import collapsing
from benchmarks.change.simulating import NOISE, alerts, drift_starts, drifts, stationary


def course(found):
    """Each event's state, reason and thousand of rows."""
    return [(event.state, event.reason, event.row // 1000) for event in found]


@pytest.mark.parametrize("name", drift.CHANGES)
def test_a_change_is_found_in_time(name):
    change = drift.CHANGES[name]
    assert drift.median_delay(drift.REGRESSION, change, 30, 11) <= change.most_delay


@pytest.mark.parametrize(
    "settings",
    [{}, {"half_life": 300}, {"bandwidth": 0.05, "grid": {"min": 0, "max": 1, "count": 50}}],
    ids=str,
)
def test_a_drift_says_where_and_by_how_much_and_ends(settings):
    def with_a_dip(seed):
        x, y = stationary(default_rng(seed), 20_000)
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
    x, y = stationary(default_rng(5), 20_000)
    y[10_000:] += 0.3
    assert drift_starts(x, y, drift={"min_change": 0.2}) and not drift_starts(x, y, drift={"min_change": 0.6})


@pytest.mark.parametrize(("sign", "tail"), [(1, "upper-tail"), (-1, "lower-tail")])
def test_a_shift_below_min_change_hides_no_tail_that_is_beyond_it(sign, tail):
    random = default_rng(5)
    x, y = stationary(random, 20_000)
    y[10_000:] += sign * 1.5 * NOISE
    y[13_000:] += sign * 25 * NOISE * (random.random(7000) < 0.05)
    events = drifts(x, y, drift={"min_change": 5 * NOISE})
    assert {(event.state, event.moved) for event in events} == {("started", tail)}
    assert events[0].count > 13_000
    assert 20 < sign * events[0].change / NOISE < 30  # p99 is now among the rows that have moved by 25


def test_a_newly_repeated_value_far_beyond_the_reference_had_no_share():
    random = default_rng(5)
    ms = random.normal(100, 10, 8000)
    ms[6000:][random.random(2000) < 0.1] = 30_000
    event = drifts(ms, None)[0]
    assert list(event.at.values()) == [30_000] and event.reference == pytest.approx(0, abs=1e-9)
    assert event.recent == np.mean(ms[event.count - 300 : event.count] == 30_000)


def levels(density, *steps):
    """The drifts of 50,000 rows whose level is so many noise deviations from each given row on."""
    x, y = stationary(default_rng(6), 50_000)
    errors = y - wave(x)
    level = np.zeros(x.size)
    for row, deviations in steps:
        level[row:] = deviations * NOISE
    return drifts(errors + level, None) if density else drifts(x, 10 + errors + level)


def median_of(event):
    """The recent median less the reference's, in noise deviations."""
    reference, recent = event.quantiles[0.5]
    return (recent - reference) / NOISE


@pytest.mark.parametrize("density", [False, True])
def test_a_lasting_change_becomes_the_reference_and_a_return_is_a_new_drift(density):
    found = levels(density, (5000, 3), (40_000, 0))
    assert course(found) == [
        ("started", "departed", 5),
        ("ended", "became-reference", 25),
        ("started", "departed", 40),
    ]
    assert found[1].change == 0
    assert [median_of(event) for event in found] == pytest.approx([3, 0, -3], abs=0.5)


@pytest.mark.parametrize("density", [False, True])
def test_a_further_change_its_end_and_the_recovery_are_each_reported(density):
    found = levels(density, (5000, 2), (9000, 8), (13_000, 2), (17_000, 0))
    assert course(found) == [
        ("started", "departed", 5),
        ("started", "changed-again", 9),
        ("started", "changed-again", 13),
        ("ended", "recovered", 17),
    ]
    assert [median_of(event) for event in found] == pytest.approx([2, 8, 2, 0], abs=0.5)


@pytest.mark.parametrize("start", [29_000, 29_500, 30_000, 30_200])
def test_a_collapse_as_a_drift_is_about_to_last_never_becomes_the_reference(start):
    found = drifts(*collapsing(default_rng(18), start))
    assert [event.reason for event in found] == [
        "departed",
        "changed-again",
        "changed-again",
        "became-reference",
    ]
    assert start < found[1].row < start + 1000 < found[2].row < found[3].row - 19_000
    # The noise deviation is 10, and a place rests on at least 12 rows.
    assert [event.recent for event in found] == pytest.approx([485, 335, 485, 485], abs=8)


def test_during_a_drift_only_rows_that_fit_neither_level_are_anomalies():
    x, y = stationary(default_rng(19), 20_000)
    y[10_000:] += 10 * NOISE
    y[15_000] += 10 * NOISE
    later = [anomaly.row for anomaly in alerts(x, y, anomalies=0.001) if anomaly.row > 11_000]
    assert 15_000 in later and len(later) < 30


def test_a_short_half_life_leaves_the_long_run_curve_alone():
    x, y = stationary(default_rng(13), 25_000)
    y[20_000:] += 1
    assert [row // 1000 for row in drift_starts(x, y, half_life=50)] == [20]


def test_a_density_that_leaves_its_grid_is_reported_as_gone():
    x = default_rng(14).normal(size=12_000) + 100 * (np.arange(12_000) >= 10_000)
    (started,) = alerts(x, None, drift=True, grid={"min": -5, "max": 5, "count": 50})
    assert abs(started.at["a"]) < 0.7 and started.recent < started.reference / 3
