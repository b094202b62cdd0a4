"""Default settings on the kinds of data that trip smoothers up."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.fitting import curve_of, fitted, one_stream
from benchmarks.accuracy.shapes import wave

RANDOM = np.random.default_rng(7)
Z = RANDOM.normal(size=1000)


def at(curve, x):
    return np.interp(x, curve.points["a"], curve.band.value)


def mass(curve, least=-np.inf, most=np.inf):
    inside = (least <= curve.points["a"]) & (curve.points["a"] <= most)
    return np.trapezoid(curve.band.value[inside], curve.points["a"][inside])


@pytest.mark.parametrize("constants", [200, 2000])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_constant_start_has_no_spread_and_recovers(constants, unit):
    engine = fitted(np.full(constants, 0.83 * unit))
    curve = engine.curve("all")
    assert "no-spread" in curve.notes and curve.count == constants and curve.bandwidth == {"a": None}
    assert np.isnan(curve.band.value).all()
    engine.fold(one_stream(Z * unit))
    curve = engine.curve("all")
    assert "no-spread" not in curve.notes
    assert mass(curve) == pytest.approx(1, abs=0.03)
    assert mass(curve, most=0) == pytest.approx(500 / (1000 + constants), abs=0.05)


def test_a_regression_on_one_x_is_the_mean_there():
    curve = curve_of(np.full(500, 0.83), Z[:500])
    assert curve.points["a"].tolist() == [0.83] and curve.notes == ["no-spread"]
    assert curve.band.value == pytest.approx(Z[:500].mean())
    assert np.isnan(curve.derivatives["a"].value).all()


def test_two_repeated_values_are_discrete_with_mass_one():
    curve = curve_of(np.tile([1.0, 1, 1, 1, 2], 200))
    assert curve.bandwidth["a"] > 0 and curve.notes == ["discrete"]
    assert mass(curve) == pytest.approx(1, abs=0.01)


def test_a_heap_of_zeros_keeps_its_mass():
    curve = curve_of(RANDOM.permutation(np.r_[np.zeros(800), Z[:200]]))
    assert mass(curve, -0.3, 0.3) == pytest.approx(0.8 + 0.2 * 0.24, abs=0.04)


def test_rounded_values_do_not_show_as_a_comb():
    curve = curve_of(np.random.default_rng(1).normal(size=200_000).round(1))
    assert abs(curve.band.value - stats.norm.pdf(curve.points["a"])).max() < 0.015


@pytest.mark.parametrize("order", [np.sort, np.asarray])
@pytest.mark.parametrize("step", [1, 0.1])
def test_discrete_x_gives_the_means_and_no_slope(order, step):
    x = order(np.random.default_rng(2).integers(1, 4, 1000))
    curve = curve_of(x * step, x**2 + Z / 100)
    np.testing.assert_allclose(curve.points["a"], np.array([1, 2, 3]) * step)
    np.testing.assert_allclose(curve.band.value, [1, 4, 9], atol=0.003)
    assert np.isnan(curve.derivatives["a"].value).all()


def test_a_new_discrete_value_becomes_a_target_at_once():
    x = np.r_[np.tile([1.0, 3.0], 1000), 2.0]
    assert curve_of(x, x**2).points["a"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("count", [200, 5000])
def test_a_line_in_epoch_milliseconds_is_reproduced(count):
    i = np.arange(count, dtype=float)
    curve = curve_of(1.7e12 + 3.6e6 * i, 2 * i + 1)
    assert at(curve, 1.7e12 + 3.6e8) == pytest.approx(201, rel=1e-9)
    slopes = curve.derivatives["a"].value
    np.testing.assert_allclose(slopes[~np.isnan(slopes)], 2 / 3.6e6, rtol=1e-9)
    assert 0 < curve.bandwidth["a"] < np.inf and "coarse-grid" not in curve.notes


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-3, 5), (7, -1e6), (1e9, 1e9), (1e90, 0)])
def test_units_change_nothing(scale, shift):
    plain, scaled = curve_of(Z), curve_of(scale * Z + shift)
    assert scaled.bandwidth["a"] / scale == pytest.approx(plain.bandwidth["a"], rel=1e-6)
    x = np.linspace(-2, 2, 9)  # the two lattices differ, so the values agree as far as interpolation does
    np.testing.assert_allclose(at(scaled, scale * x + shift) * scale, at(plain, x), atol=0.01)
    y = np.sin(2 * Z) + np.roll(Z, 1) / 3
    plain, scaled = curve_of(Z, y), curve_of(scale * Z + shift, scale * y + shift)
    assert scaled.bandwidth["a"] / scale == pytest.approx(plain.bandwidth["a"], rel=1e-4)


@pytest.mark.parametrize("bandwidth", ["auto", 0.5])
@pytest.mark.parametrize("stray", [-9999, 1e100])
@pytest.mark.parametrize("place", [0, 700, 1000])
def test_a_stray_does_not_stretch_the_grid(place, stray, bandwidth):
    curve = curve_of(np.insert(Z, place, stray), bandwidth=bandwidth)
    assert at(curve, 0) == pytest.approx(at(curve_of(Z, bandwidth=bandwidth), 0), rel=0.02)
    assert abs(curve.points["a"]).max() < 6 and curve.mass_outside == pytest.approx(1 / 1001)


def test_collinear_axes_have_a_value_on_their_line_and_no_partial_derivatives():
    curve = curve_of(np.c_[Z, 2.5 * Z], Z, points=[[0.4, 1.0], [0.4, 0.5]])
    np.testing.assert_allclose(curve.band.value, [0.4, np.nan], atol=1e-9)
    assert all(np.isnan(band.value).all() for band in curve.derivatives.values())


def test_a_gap_is_not_bridged():
    x = stats.norm.cdf(Z) + 9 * (np.arange(1000) % 2)
    np.testing.assert_allclose(
        curve_of(x, 100 + x, points=[0.5, 5, 9.5, 30]).band.value, [100.5, np.nan, 109.5, np.nan]
    )
    assert np.isnan(at(curve_of(x, 100 + x), 5))


@pytest.mark.parametrize("distance", [50, 1e6])
def test_the_grid_follows_the_data_to_a_second_mode(distance):
    curve = curve_of(np.r_[Z, Z[::-1] + distance])
    assert [mass(curve, -6, 6), mass(curve, distance - 6, distance + 6)] == pytest.approx(
        [0.5, 0.5], abs=0.03
    )
    assert mass(curve) == pytest.approx(1, abs=0.04)
    assert at(curve, distance) == pytest.approx(at(curve, 0), rel=0.1), "both modes are the same draws"


@pytest.mark.parametrize("direction", [1, -1])
def test_sorted_rows_are_within_twice_the_error_of_shuffled_ones(direction):
    random, errors, grid = np.random.default_rng(3), np.zeros(2), np.linspace(0.01, 0.99, 200)
    for _ in range(8):
        x = random.uniform(size=20_000)
        y = wave(x) + random.normal(0, 0.3, x.size)
        orders = slice(None), np.argsort(direction * x)
        errors += [((at(curve_of(x[order], y[order]), grid) - wave(grid)) ** 2).mean() for order in orders]
    assert errors[1] < 2 * errors[0]


def test_an_offset_in_y_leaves_the_standard_errors():
    plain, offset = curve_of(Z, np.roll(Z, 1)), curve_of(Z, np.roll(Z, 1) + 1e9)
    np.testing.assert_allclose(offset.band.stderr, plain.band.stderr, rtol=1e-4)  # y has 7 digits left


def test_a_density_far_from_the_data_is_zero_with_room_above():
    band = curve_of(Z, points=[6]).band
    assert band.value == 0 and band.lower == 0 and 0 < band.upper < 0.02


@pytest.mark.parametrize("regression", [True, False])
@pytest.mark.parametrize("axes", [1, 2, 3, 4])
@pytest.mark.parametrize("count", [1, 2, 3, 30, 600])
def test_any_number_of_observations_has_a_curve(count, axes, regression):
    x = np.random.default_rng(count).normal(size=(count, axes))
    curve = curve_of(x, x.sum(axis=1) if regression else None)
    assert curve.count == count and ("warming-up" in curve.notes) == (count < 500)
    assert "set-aside" not in curve.notes
    known = ~np.isnan(curve.band.value)
    assert known.any() or count < 30
    if regression:
        np.testing.assert_allclose(curve.band.value[known], sum(curve.points.values())[known], atol=1e-7)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_a_drifting_density_is_no_comb(jitter):
    curve = curve_of(np.linspace(0, 1, 200_000) + np.random.default_rng(4).normal(0, jitter, 200_000))
    np.testing.assert_allclose(at(curve, np.linspace(0.1, 0.9, 300)), 1, atol=0.1)


def test_sorted_rows_keep_their_detail():
    random, errors, x = np.random.default_rng(5), np.zeros(2), np.linspace(0, 1, 20_000)
    for _ in range(4):
        y = np.sin(60 * x) + random.normal(0, 0.3, x.size)
        curves = [curve_of(x[order], y[order]) for order in (random.permutation(x.size), slice(None))]
        errors += [np.mean((curve.band.value - np.sin(60 * curve.points["a"])) ** 2) for curve in curves]
    assert errors[1] < 2 * errors[0]


def test_a_skewed_density_on_three_axes_keeps_its_peak():
    band = curve_of(np.random.default_rng(6).lognormal(size=(20_000, 3)), points=[[0.5] * 3]).band
    assert band.value == pytest.approx(stats.lognorm(1).pdf(0.5) ** 3, rel=0.25)  # 25% is the best's bias


@pytest.mark.parametrize("outlier", [100, -9999, 1e12])
def test_a_wild_y_harms_only_its_neighbourhood(outlier):
    x = np.random.default_rng(7).uniform(size=20_000)
    y = wave(x) + np.random.default_rng(8).normal(0, 0.3, x.size)
    clean = curve_of(x, y, points=[0.75, 0.95])
    x[7000], y[7000] = 0.3, outlier
    np.testing.assert_allclose(curve_of(x, y, points=[0.75, 0.95]).band.value, clean.band.value, atol=0.01)


@pytest.mark.parametrize("outlier", [-9999, 1e12])
@pytest.mark.parametrize("row", [4000, 6500, 9000])
def test_a_wild_y_in_a_sweep_harms_only_its_neighbourhood(row, outlier):
    x = np.linspace(0, 1, 20_000)
    y = wave(x) + np.random.default_rng(8).normal(0, 0.3, x.size)
    y[row] = outlier
    points = np.array([0.65, 0.75, 0.85, 0.95])
    # The standard error is about 0.01.
    np.testing.assert_allclose(curve_of(x, y, points=points.tolist()).band.value, wave(points), atol=0.05)


def test_a_few_far_values_each_keep_their_mass_and_have_no_interval():
    curve = curve_of(np.random.default_rng(9).binomial(1, 0.25, 20_000).astype(float))
    assert [mass(curve, most=0.5), mass(curve, 0.5)] == pytest.approx([0.75, 0.25], abs=0.02)
    assert at(curve, 0.5) == 0 and np.isnan(curve.band.lower).all()


def test_a_far_cluster_does_not_take_a_given_bandwidths_grid():
    x = np.where(np.arange(1000) % 20, stats.norm.cdf(Z), -9999)
    assert at(curve_of(x, 2 * x, bandwidth=0.05), 0.4) == pytest.approx(0.8)


def test_collinear_axes_are_noted():
    assert "collinear" in curve_of(np.c_[Z, 2.51 * Z], Z).notes
    assert "collinear" not in curve_of(np.c_[Z, np.roll(Z, 1)], Z).notes


def test_a_gap_between_clusters_on_two_axes_is_not_bridged():
    x = np.random.default_rng(10).uniform(size=(1000, 2)) + 9 * (np.arange(1000) % 2)[:, None]
    np.testing.assert_allclose(
        curve_of(x, x.sum(axis=1), points=[[0.5, 0.5], [0.5, 9.5]]).band.value, [1, np.nan]
    )


def test_a_few_noisy_observations_never_give_an_interval_without_width():
    x, noise = np.random.default_rng(54).normal(size=(2, 1500))
    assert np.nanmin(curve_of(x, np.sin(2 * x) + noise / 3).band.stderr) > 1e-3
