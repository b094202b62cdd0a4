"""Resolution goes back to where the data are, and what is forgotten leaves no trace."""

import numpy as np
import pytest

from benchmarks.accuracy import episodes
from benchmarks.accuracy.fitting import curve_of, engine_for, fitted, one_stream, targets_of

GRID = np.linspace(20.5, 27.5, 141)


def ripple(count, seed, axes=1):
    random = np.random.default_rng(seed)
    x = random.uniform(20, 28, (count, axes))
    return x, np.cos(1.3 * x).sum(axis=1) + random.normal(0, 0.25, count)


def worst_error(curve, truth=lambda x: np.cos(1.3 * x)):
    return abs(np.interp(GRID, curve.points["a"], curve.band.value) - truth(GRID)).max()


@pytest.mark.parametrize("half_life", [None, 3000])
@pytest.mark.parametrize("factor", [1e-6, 60, 1e3, -1e6, 1e30])
@pytest.mark.parametrize(("start", "rows"), [(0, 200), (0, 3000), (450, 30), (20_000, 800), (20_000, 8000)])
def test_a_burst_of_far_x_leaves_the_curve(start, rows, factor, half_life):
    x, y = ripple(120_000, seed=rows)
    x[start : start + rows] *= factor
    # Clean streams stay below 0.03, and with this half-life below 0.08.
    assert worst_error(curve_of(x, y, half_life=half_life)) < (0.12 if half_life else 0.05)


@pytest.mark.parametrize("factor", [60, 1e6])
@pytest.mark.parametrize("rows", [500, 10_000])
def test_a_burst_of_far_x_leaves_the_density(rows, factor):
    x, _ = ripple(100_000, seed=rows)
    x[20_000 : 20_000 + rows] *= factor
    height = (1 - rows / x.size) / 8
    assert worst_error(curve_of(x), lambda _: height) < 0.1 * height  # the noise alone is about 0.05


def test_a_burst_on_one_of_two_axes_leaves_the_surface():
    x, y = ripple(80_000, seed=1, axes=2)
    x[10_000:10_600, 1] *= 1e5
    curve = curve_of(x, y)
    inside = ((targets_of(curve) > 20.5) & (targets_of(curve) < 27.5)).all(axis=1)
    errors = curve.band.value[inside] - np.cos(1.3 * targets_of(curve)[inside]).sum(axis=1)
    assert inside.sum() > 200 and abs(errors).max() < 0.15


@pytest.mark.parametrize("half_life", [None, 3000])
@pytest.mark.parametrize("factor", [20, 1000, 1e9])
def test_resolution_follows_a_range_that_narrows(factor, half_life):
    x, y = ripple(400_000, seed=2)
    x[:30_000] = (x[:30_000] - 24) * factor
    assert worst_error(curve_of(x, y, half_life=half_life)) < 0.15


@pytest.mark.parametrize("wide", [10_000, 50_000])
def test_a_narrowed_range_shows_its_shape_soon_after_it_has_most_of_the_rows(wide):
    x, y = ripple(3 * wide, seed=wide)
    x[:wide] = (x[:wide] - 24) * 300
    assert (
        worst_error(curve_of(x, y)) < 0.35
    )  # a flat line has 1, and the first rows there were binned coarsely


@pytest.mark.parametrize(("rows", "years"), [(300, 1), (1500, 70)])
def test_a_long_burst_of_future_times_does_not_freeze_a_stream(rows, years):
    x, y = ripple(30_000, seed=7)
    y[:10_000] += 5
    time = 1.7e12 + 60_000.0 * np.arange(y.size)
    arrival = time[-1]
    time[5000 : 5000 + rows] += years * 365 * 86_400_000
    engine = engine_for(half_life="1d", time="t")
    engine.fold(one_stream(x, y)._replace(time=time), arrival)
    assert engine.curve("all").time == arrival and worst_error(engine.curve("all")) < 0.12


def test_a_discrete_axis_is_discrete_again_once_an_episode_is_forgotten():
    random = np.random.default_rng(3)
    x = random.integers(1, 6, 20_000).astype(float)
    x[2000:4000] = random.uniform(-50, 50, 2000)
    curve = curve_of(x, x**2 + random.normal(0, 0.1, x.size), half_life=400)
    np.testing.assert_allclose(curve.points["a"], [1, 2, 3, 4, 5], atol=0.01)
    assert curve.notes == ["discrete"]


@pytest.mark.parametrize("wild", [1e9, -3.4e38, 1e100])
@pytest.mark.parametrize("start", [0, 3000])
def test_a_wild_y_is_gone_after_a_dozen_half_lives(start, wild):
    x, y = ripple(start + 1000 + 14 * 500, seed=4)
    y[start : start + 1000] = wild
    curve = curve_of(x, y, half_life=500)
    assert worst_error(curve) < 0.2 and np.nanmedian(curve.band.stderr) < 0.05  # as on 1,400 clean rows


def test_random_episodes_leave_no_trace():
    ratios = [ratio for *_, ratio in episodes.ratios(streams=150, first_seed=7000)]
    assert max(ratios) <= episodes.MOST_RATIO


@pytest.mark.parametrize("regression", [True, False])
@pytest.mark.parametrize(
    ("value", "twins"),
    [
        (0.3, [0.1 + 0.2]),
        (0.3, [100.3 - 100, 0.1 * 3]),
        (0.0, [0.1 + 0.2 - 0.3, -5e-324]),
        (3e17, [3e17 + 64]),
    ],
)
def test_values_that_differ_only_by_rounding_are_ties(value, twins, regression):
    other = 2 * value + 0.1
    exact, rounded = (np.resize([value, *same, value, other], 1500) for same in ([value] * len(twins), twins))
    y = np.random.default_rng(5).normal(size=1500) if regression else None
    expected, found = curve_of(exact, y), curve_of(rounded, y)
    assert found.notes == expected.notes == ["discrete"]
    assert found.bandwidth == pytest.approx(expected.bandwidth, rel=1e-4)  # the error's minimum is flat
    np.testing.assert_allclose(
        found.band.value, expected.band.value, atol=1e-4 * abs(expected.band.value).max()
    )


def test_a_denormal_among_zeros_is_a_zero_and_the_stream_goes_on():
    x = np.random.default_rng(6).normal(size=(3000, 2))
    x[:600, 0] = 0
    clean = curve_of(x)
    x[17, 0] = 1e-320
    engine = fitted(x[:1000])
    engine.fold(one_stream(x[1000:]))
    assert engine.curve("all").count == 3000
    np.testing.assert_allclose(engine.curve("all").band.value, clean.band.value, rtol=1e-9)
