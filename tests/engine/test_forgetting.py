import numpy as np
import pytest

from benchmarks.accuracy import coverage
from benchmarks.accuracy.fitting import curve_of, engine_for, fitted, one_stream, targets_of
from benchmarks.accuracy.shapes import wave
from benchmarks.change.simulating import stationary
from tests.engine import oracles
from tests.engine.dirty.test_awkward_values import at, mass

HOUR, START = 3.6e6, 1.7e12
GIVEN = {"bandwidth": 0.15, "points": [0.1, 0.5, 0.8]}


def timed(x, y, times, **settings):
    engine = engine_for(1, y is not None, **settings)
    engine.fold(one_stream(x, y)._replace(time=np.asarray(times, float)))
    return engine.curve("all")


def assert_directly_weighted(curve, x, y, ages):
    for index, target in enumerate(targets_of(curve)):
        w = oracles.weights(x[:, None], target, 0.15) * 2.0**-ages
        if y is None:
            assert curve.band.value[index] == pytest.approx(w.sum() / (2.0**-ages).sum(), abs=1e-9)
        elif not np.isnan(curve.band.value[index]):
            slope, value = np.polyfit(x - target, y, 1, w=np.sqrt(w))
            assert curve.band.value[index] == pytest.approx(value, abs=1e-9)
            assert curve.derivatives["a"].value[index] == pytest.approx(slope, abs=1e-9)
            assert curve.effective_count[index] == pytest.approx(w.sum() ** 2 / (w @ w))
    assert np.isfinite(curve.band.value).mean() > 0.7


@pytest.mark.parametrize("regression", [True, False])
@pytest.mark.parametrize("settings", [GIVEN, GIVEN | {"window": 1}, {"bandwidth": 0.15}], ids=str)
def test_a_half_life_in_observations_is_the_directly_weighted_solution(settings, regression):
    x, y = stationary(np.random.default_rng(1), 3456)
    y = y if regression else None
    assert_directly_weighted(curve_of(x, y, half_life=300, **settings), x, y, np.arange(3456)[::-1] / 300)


@pytest.mark.parametrize("regression", [True, False])
@pytest.mark.parametrize("settings", [GIVEN, {"bandwidth": 0.15}], ids=str)
def test_so_is_one_in_time_with_late_rows_and_a_long_silence(settings, regression):
    random = np.random.default_rng(2)
    x, y = stationary(random, 2345)
    hours = random.exponential(0.1, 2345).cumsum() + 400 * (np.arange(2345) > 1850)
    hours -= 100 * (random.uniform(size=2345) < 0.02)
    curve = timed(x, y if regression else None, START + HOUR * hours, half_life="1d", **settings)
    assert_directly_weighted(curve, x, y if regression else None, (hours.max() - hours) / 24)
    assert curve.time == START + HOUR * hours.max()


@pytest.mark.parametrize("window", [1, 100])
@pytest.mark.parametrize("row", [0, 499, 750, 999, 1999])
@pytest.mark.parametrize("absurd", [2.5e14, 1e300, -1e300, 0, np.nan])
def test_an_absurd_time_does_no_harm(absurd, row, window):
    x, y = stationary(np.random.default_rng(3), 2000)
    times = START + HOUR * np.arange(2000) / 20
    clean = timed(x, y, times, half_life="1d", window=window, bandwidth=0.15)
    times[row] = absurd
    curve = timed(x, y, times, half_life="1d", window=window, bandwidth=0.15)
    assert at(curve, [0.2, 0.5, 0.8]) == pytest.approx(
        at(clean, [0.2, 0.5, 0.8]), abs=0.01
    )  # one row's worth
    assert curve.time == pytest.approx(clean.time, abs=HOUR) and curve.count == 2000


@pytest.mark.parametrize("regression", [True, False])
def test_years_of_half_lives_and_a_decade_of_silence_overflow_nothing(regression):
    x, y = stationary(np.random.default_rng(4), 400_000)
    late = np.arange(x.size) >= 398_000
    curve = timed(
        x + 5 * late, y if regression else None, START + 6e4 * np.arange(x.size) + 3e11 * late, half_life="4h"
    )
    assert curve.notes == [] and np.isfinite(curve.band.stderr).mean() > 0.7 and curve.points["a"][0] > 4
    if regression:
        assert at(curve, [5.25, 5.75]) == pytest.approx(wave(np.array([0.25, 0.75])), abs=0.15)
    else:
        assert mass(curve) == pytest.approx(1, abs=0.02)


def test_a_backlog_of_old_rows_does_not_turn_the_clock_back():
    x, y = stationary(np.random.default_rng(5), 4000)
    times = START + HOUR * np.r_[np.arange(2000), np.arange(2000) - 1e6] / 20
    curve, recent = (
        timed(x[:n], y[:n] + 9 * (times[:n] < START), times[:n], half_life="1d") for n in (4000, 2000)
    )
    assert curve.time == recent.time
    assert at(curve, [0.25, 0.75]) == pytest.approx(at(recent, [0.25, 0.75]), abs=0.03)


def test_bandwidth_and_intervals_follow_the_effective_size():
    x, y = stationary(np.random.default_rng(6), 200_000)
    forgetful = curve_of(x, y, half_life=1000, bandwidth="global")
    alike, whole = (curve_of(x[:count], y[:count], bandwidth="global") for count in (2885, x.size))
    assert forgetful.bandwidth["a"] == pytest.approx(
        alike.bandwidth["a"] / 0.786, rel=0.3
    )  # two noisy choices
    assert forgetful.bandwidth["a"] > 2 * whole.bandwidth["a"]
    assert np.nanmedian(forgetful.band.stderr) == pytest.approx(np.nanmedian(alike.band.stderr), rel=0.3)


def test_each_targets_bandwidth_and_interval_follow_the_effective_size():
    x, y = stationary(np.random.default_rng(6), 200_000)
    forgetful, alike, whole = curve_of(x, y, half_life=1000), curve_of(x[:2885], y[:2885]), curve_of(x, y)
    # A cubic's bandwidth goes as n^(-1/9).
    ratio = (x.size / 2885) ** (1 / 9)
    assert forgetful.bandwidth["a"] == pytest.approx(ratio * whole.bandwidth["a"], rel=0.3)
    assert np.nanmedian(forgetful.band.stderr) == pytest.approx(np.nanmedian(alike.band.stderr), rel=0.3)


@pytest.mark.parametrize("correlations", [coverage.INDEPENDENT, coverage.DEPENDENT])
def test_intervals_cover_on_stationary_data(correlations):
    least, most = coverage.LIMITS
    shares = coverage.coverage(coverage.Case(1, 12_000, correlations), 80, seed=11, half_life=2000)
    assert all(least <= share <= most for share in shares.values()), shares


def test_idle_streams_expire_and_return_in_a_new_generation():
    engine, batch = engine_for(), one_stream(*stationary(np.random.default_rng(7), 10))
    for stamp, name in enumerate("pqrs"):
        engine.fold(batch._replace(names=[name]), stamp)
    engine.fold(batch._replace(names=["q"]), 9)
    assert engine.expire(before=3) == ["p", "r"]
    engine.generation = 2
    engine.fold(batch._replace(names=["p"]), 10)
    curves = [engine.curve(name) for name in sorted(engine.take_changed())]
    assert [(c.stream, c.generation, c.count) for c in curves] == [("p", 2, 10), ("q", 1, 20), ("s", 1, 10)]
    twice = fitted(np.tile(batch.x, (2, 1)), np.tile(batch.y, 2))
    assert engine.nbytes == 2 * fitted(batch.x, batch.y).nbytes + twice.nbytes


@pytest.mark.parametrize("window", [1, 100])
@pytest.mark.parametrize(
    "absurd", [[0], [1100], [1098, 1099], [1097, 1098, 1099], range(1000, 1150)], ids=str
)
def test_the_clock_outlives_absurd_times_even_beside_a_real_silence(absurd, window):
    x, y = stationary(np.random.default_rng(8), 3000)
    times = START + 6e4 * np.arange(3000) + 72 * HOUR * (np.arange(3000) >= 1098)
    clean = timed(x, y, times, half_life="2h", window=window, **GIVEN)
    times[list(absurd)] = 4e12
    curve = timed(x, y, times, half_life="2h", window=window, **GIVEN)
    assert curve.time == clean.time and curve.band.value == pytest.approx(clean.band.value, abs=0.01)
