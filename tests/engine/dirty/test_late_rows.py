"""Rows out of order: history after live data, a little disorder, and absurd times."""

import numpy as np
import pytest

from benchmarks.accuracy.fitting import engine_for, one_stream
from streamsmooth.engine.alerts import Drift
from tests.engine.dirty.test_awkward_values import at

MINUTE, YEAR, LIVE = 6e4, 3.15e10, 1.75e12
PLACES = [0.2, 0.5, 0.8]


def folded(x, y, times, **settings):
    """The curve, and the drifts on the way to it."""
    engine = engine_for(1, y is not None, **settings)
    engine.fold(one_stream(x, y)._replace(time=np.asarray(times, float)))
    return engine.curve("all"), [alert for alert in engine.take_alerts() if isinstance(alert, Drift)]


def readings(levels, seed=0):
    random = np.random.default_rng(seed)
    x = random.random(len(levels))
    return x, levels + 5 * np.sin(6 * x) + random.normal(size=x.size)


def minutes(start, count):
    return start + MINUTE * np.arange(count)


@pytest.mark.parametrize("live", [30, 150, 700, 3000])
def test_history_after_live_rows_leaves_the_curve_and_its_date(live):
    times = np.r_[minutes(LIVE, live), minutes(LIVE - YEAR, 12_000)]
    x, y = readings(np.where(times < LIVE, 80, 50))
    curve, _ = folded(x, y, times, half_life="1d")
    assert curve.time == times.max() and curve.count == times.size
    errors = abs(curve.band.value - 50 - 5 * np.sin(6 * curve.points["a"]))
    # The noise of one row, where history would add 30. So few live rows may leave a gap.
    assert np.nanmedian(errors) < 1 and np.isfinite(errors).mean() > 0.8


def test_a_gap_that_is_filled_afterwards_gives_the_curve_of_the_sorted_rows():
    times = minutes(LIVE, 9000)
    x, y = readings(np.linspace(0, 30, times.size))
    order = np.r_[:2000, 8700:9000, 2000:8700]
    late, timely = (folded(x[o], y[o], times[o], half_life="2h", bandwidth=0.1)[0] for o in (order, ...))
    assert late.time == timely.time
    assert at(late, PLACES) == pytest.approx(at(timely, PLACES), abs=0.02)  # the grids differ


@pytest.mark.parametrize("regression", [True, False])
def test_a_long_run_of_late_rows_leaves_bandwidth_and_intervals_as_they_were(regression):
    times = np.r_[minutes(LIVE, 2000), minutes(LIVE - YEAR, 100_000), minutes(LIVE + 2000 * MINUTE, 2000)]
    x, y = readings(np.where(times < LIVE, 80, 50))
    mixed, alone = (
        folded(x[rows], y[rows] if regression else None, times[rows], half_life="1d")[0]
        for rows in (..., times >= LIVE)
    )
    # Two choices of bandwidth at different counts, and two variances from about ten segments each.
    assert mixed.bandwidth["a"] == pytest.approx(alone.bandwidth["a"], rel=0.3)
    assert np.nanmedian(mixed.band.stderr) == pytest.approx(np.nanmedian(alone.band.stderr), rel=0.3)


@pytest.mark.parametrize("half_life", [None, 2000, "1d"])
@pytest.mark.parametrize("live", [300, 4000])
def test_late_rows_raise_no_drift_and_hide_none(live, half_life):
    times = np.r_[minutes(LIVE, live), minutes(LIVE - YEAR, 8000), minutes(LIVE + live * MINUTE, 9000)]
    change = times.size - 2000
    levels = np.full(times.size, 50.0)
    levels[live + 3000 : live + 8000] += 2
    levels[change:] -= 2
    _, drifts = folded(*readings(levels, seed=1), times, half_life=half_life, drift=True)
    assert [(drift.state, drift.change < 0) for drift in drifts] == [("started", True)]
    assert times[change] < drifts[0].time < times[change + 800]


def test_a_little_disorder_does_not_delay_a_drift():
    times = minutes(LIVE, 8000)
    x, y = readings(50.0 - 2 * (np.arange(8000) >= 5000))
    jitter = np.random.default_rng(1).uniform(-40, 40, times.size) * MINUTE
    (jittered,), (timely,) = (folded(x, y, each, drift=True)[1] for each in (times + jitter, times))
    assert jittered.count == timely.count


def test_no_drift_ends_before_it_starts():
    x, y = readings(50.0 - 2 * (np.arange(9000) // 1000 == 5))
    times = minutes(LIVE, 9000)
    started, _ = folded(x, y, times, drift=True)[1]
    times[started.row] += 3000 * MINUTE
    started, ended = folded(x, y, times, drift=True)[1]
    assert started.time == times[started.row] and ended.time == started.time


@pytest.mark.parametrize(
    "rows", [[0], range(15), range(250), [2500], range(2490, 2505), range(2000, 2300)], ids=str
)
def test_absurd_times_neither_hide_a_drift_nor_date_it(rows):
    x, y = readings(50.0 - 2 * (np.arange(9000) // 1000 == 5))
    times = minutes(LIVE, 9000)
    times[list(rows)] = 4e12
    drifts = folded(x, y, times, drift=True)[1]
    assert [drift.state for drift in drifts] == ["started", "ended"]
    times[drifts[0].row] = 4e12
    dates = [drift.time for drift in folded(x, y, times, drift=True)[1]]
    assert dates == pytest.approx([drift.time for drift in drifts], abs=100 * MINUTE)  # a round


@pytest.mark.parametrize(
    ("rows", "ahead"),
    [(range(8), 1), (range(8), 70), (range(2910, 2918), 1), (range(2895, 2903), 70), (range(2992, 3000), 70)],
    ids=str,
)
def test_a_few_future_times_in_a_row_erase_nothing(rows, ahead):
    x, y = readings(np.zeros(3000))
    times = minutes(LIVE, 3000)
    clean, _ = folded(x, y, times, half_life="1d", bandwidth=0.1)
    times[list(rows)] += ahead * YEAR
    curve, _ = folded(x, y, times, half_life="1d", bandwidth=0.1)
    assert curve.time == pytest.approx(clean.time, abs=10 * MINUTE)
    assert np.nanmedian(curve.effective_count) == pytest.approx(np.nanmedian(clean.effective_count), rel=0.01)


def test_the_clock_returns_from_a_burst_in_the_wrong_year():
    times = minutes(LIVE, 4000)
    times[1000:1150] += YEAR
    curve, _ = folded(*readings(np.where(np.arange(4000) < 2000, 80, 50)), times, half_life="1h")
    assert curve.time == times[-1] and at(curve, [0.5]) == pytest.approx([50.7], abs=1)


def test_a_late_spike_is_an_anomaly_and_a_backfill_is_not():
    times = np.r_[minutes(LIVE, 4000), minutes(LIVE - YEAR, 5000)]
    x, y = readings(np.where(times < LIVE, 80.0, 50.0))
    times[3000] -= 2000 * MINUTE
    y[3000] += 20
    engine = engine_for(1, True, drift=True, anomalies=0.001)
    engine.fold(one_stream(x, y)._replace(time=times))
    flagged = [alert.row for alert in engine.take_alerts()]
    assert 3000 in flagged and max(flagged) < 4100  # a backfill is known after a round


def test_late_zeros_raise_no_drift():
    times = np.r_[minutes(LIVE, 4000), minutes(LIVE - YEAR, 4000)]
    random = np.random.default_rng(2)
    x = random.lognormal(size=times.size) * (random.random(times.size) > np.where(times < LIVE, 0.5, 0.1))
    settings = {"drift": True, "transform": {"a": "log"}}
    assert folded(x, None, np.sort(times), **settings)[1] and not folded(x, None, times, **settings)[1]
