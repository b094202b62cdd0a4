"""Curves of the quantiles of y given x."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.fitting import curve_of, engine_for, fitted, one_stream
from benchmarks.quantiles import measures
from benchmarks.quantiles.shapes import SHAPES
from streamsmooth.errors import SettingsError
from tests.programs import needs

FAN = [0.1, 0.5, 0.9]
AT = np.linspace(1, 9, 41)


def widening(count, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, count)
    return x, truth(x, random.uniform(size=count))


def truth(x, probability):
    return 3 * np.cos(x) + (0.3 + x / 10) * stats.norm.ppf(probability)


def at(curve, probability, x=AT):
    return np.interp(x, curve.points["a"], curve.quantile_curves[probability].value)


def worst_error(curve, x=AT):
    return max(abs(at(curve, p, x) - truth(AT, p)).max() for p in curve.quantile_curves)


# At 20,000 rows the standard error is about 0.04 where the noise is widest.
WITHIN_NOISE = 0.2


@pytest.mark.parametrize(
    "order",
    [lambda x: np.arange(x.size), np.argsort, lambda x: np.argsort(-x)],
    ids=["shuffled", "up", "down"],
)
def test_the_curves_are_the_true_quantiles(order):
    x, y = widening(20_000)
    assert worst_error(curve_of(x[order(x)], y[order(x)], quantiles=FAN)) < WITHIN_NOISE


@pytest.mark.parametrize(("scale", "shift"), [(1e-60, 0), (1e80, 0), (1, 1e9), (3.6e6, 1.7e12)])
def test_units_and_offsets_do_not_matter(scale, shift):
    x, y = widening(20_000)
    curve = curve_of(x * scale + shift, y * scale + shift, quantiles=[0.9])
    assert abs((at(curve, 0.9, AT * scale + shift) - shift) / scale - truth(AT, 0.9)).max() < WITHIN_NOISE


@pytest.mark.parametrize("wild", [-9999, 3.4e38, 1e100])
@pytest.mark.parametrize("column", [0, 1], ids=["x", "y"])
def test_wild_values_leave_the_curves(column, wild):
    columns = widening(20_000)
    columns[column][::300] = wild
    assert worst_error(curve_of(*columns, quantiles=FAN)) < WITHIN_NOISE


@pytest.mark.parametrize("count", [1, 2, 3, 5, 40, 700])
@pytest.mark.parametrize("values", [1, 2, 3, 1000])
def test_curves_never_cross_or_leave_the_data_however_few_the_rows(count, values):
    random = np.random.default_rng(count)
    x, y = random.integers(0, values, count).astype(float), random.standard_cauchy(count)
    curve = curve_of(x, y, quantiles=[0.99, 0.01, 0.5, 0.51, 0.49])
    found = np.array([band.value for band in curve.quantile_curves.values()])[:, ~np.isnan(curve.band.value)]
    assert list(curve.quantile_curves) == [0.01, 0.49, 0.5, 0.51, 0.99] and "set-aside" not in curve.notes
    assert (np.diff(found, axis=0) >= 0).all()
    assert (y.min() - 1e-9 <= found).all() and (found <= y.max() + 1e-9).all()


def test_discrete_x_gives_each_values_own_quantiles():
    random = np.random.default_rng(1)
    x = random.choice([1.0, 2, 4, 64], 40_000)
    y = random.exponential(size=x.size) * np.where(x == 2, 10, x)
    expected = [np.quantile(y[x == value], 0.9) for value in (1, 2, 4, 64)]
    # A sample quantile's standard error is 1.3% here.
    np.testing.assert_allclose(
        curve_of(x, y, quantiles=[0.9]).quantile_curves[0.9].value, expected, rtol=0.03
    )


@pytest.mark.parametrize("first", [3.4e38, 1e-70])
def test_a_start_of_another_order_altogether_is_outlived(first):
    x, y = widening(20_000)
    x[:700] *= first
    assert worst_error(curve_of(x, y, quantiles=FAN)) < WITHIN_NOISE


@pytest.mark.parametrize("wild", [1e25, -3.4e38])
@pytest.mark.parametrize("row", [0, 1, 7, 40])
def test_a_wild_y_among_the_first_rows_leaves_the_curves(row, wild):
    x, y = widening(20_000)
    y[row] = wild
    curve = curve_of(x, y, quantiles=[*FAN, 0.99], bandwidth=0.5)
    assert worst_error(curve) < 2 * WITHIN_NOISE  # p99's standard error is twice p90's


def test_timeouts_leave_p99_smooth():
    x, y = widening(20_000, seed=4)
    y[::500] = 30_000
    errors = at(curve_of(x, y, quantiles=[0.99]), 0.99) - truth(AT, 0.99 / 0.998)
    assert np.sqrt(np.mean(errors**2)) < 0.2  # a single row that a slice snapped to is off by about 0.4


def test_intervals_are_null_in_a_gap():
    x, y = widening(20_000)
    curve = curve_of(x + 5 * (x > 5), y, quantiles=[0.5], bandwidth=2, points=[2, 6, 12])
    assert np.isnan(curve.quantile_curves[0.5].lower).tolist() == [False, True, False]


def test_a_step_is_not_smoothed_away():
    x, y = widening(40_000)
    curve = curve_of(x, y + 30 * (x > 5), quantiles=[0.5])
    aside = AT[abs(AT - 5) > 0.5]
    assert abs(at(curve, 0.5, aside) - 30 * (aside > 5) - truth(aside, 0.5)).max() < WITHIN_NOISE


def test_zero_and_rated_power_stay_exact():
    random = np.random.default_rng(2)
    wind = random.uniform(0, 20, 30_000)
    power = np.clip(0.9 * wind**3 * random.lognormal(0, 0.1, wind.size), 0, 1534.7) * (wind > 3)
    power[random.random(wind.size) < 0.2] = 0
    curve = curve_of(wind, power, quantiles=[0.1, 0.5, 0.99])
    points, curves = curve.points["a"], curve.quantile_curves
    assert set(curves[0.1].value[(points > 0.5) & (points < 19.5)]) == {0}
    for probability in (0.5, 0.99):
        assert set(curves[probability].value[(points > 14.5) & (points < 19.5)]) == {1534.7}
        assert set(curves[probability].value[(points > 0.5) & (points < 2)]) == {0}


def test_a_half_life_follows_a_change():
    x, y = widening(60_000)
    y[:30_000] += 50
    assert (
        worst_error(curve_of(x, y, quantiles=FAN, half_life=2000)) < 2 * WITHIN_NOISE
    )  # 5,800 effective rows


def test_a_period_joins_the_ends():
    random = np.random.default_rng(3)
    x = random.uniform(-720, 720, 20_000)
    y = np.sin(np.radians(x)) + random.normal(0, 0.3, x.size)
    curve = curve_of(x, y, quantiles=[0.9], period={"a": 360})
    found = curve.quantile_curves[0.9].value
    assert found[0] == found[-1]
    np.testing.assert_allclose(
        found, np.sin(np.radians(curve.points["a"])) + 0.3 * stats.norm.ppf(0.9), atol=0.06
    )


def test_log_scales_give_quantiles_in_the_original_units():
    x, y = widening(20_000)
    curve = curve_of(np.exp(x), np.exp(y), quantiles=[0.9], transform={"a": "log", "y": "log"})
    assert abs(np.log(at(curve, 0.9, np.exp(AT))) - truth(AT, 0.9)).max() < WITHIN_NOISE


def test_given_points_keep_their_order_and_are_null_beyond_the_data():
    curve = curve_of(*widening(20_000), quantiles=[0.5], points=[7, 2, 50], bandwidth=0.5)
    expected = [*truth(np.array([7, 2]), 0.5), np.nan]
    np.testing.assert_allclose(curve.quantile_curves[0.5].value, expected, atol=WITHIN_NOISE)


def test_intervals_are_null_where_the_data_do_not_bear_them():
    curves = curve_of(*widening(3000), quantiles=[0.5, 0.99]).quantile_curves
    known = ~np.isnan(curves[0.5].value)
    assert np.isnan(curves[0.99].lower).all() and not np.isnan(curves[0.99].value[known]).any()
    assert (curves[0.5].lower < curves[0.5].upper)[known].all()


@pytest.mark.parametrize("transform", [{}, {"y": "log"}], ids=["plain", "log"])
def test_intervals_hold_the_quantiles_of_whole_numbers(transform):
    random = np.random.default_rng(4)
    x = random.uniform(0, 10, 20_000)
    curve = curve_of(x, 1.0 + random.poisson(1 + x), quantiles=FAN, transform=transform)
    for probability, band in curve.quantile_curves.items():
        true = 1 + stats.poisson.ppf(probability, 1 + curve.points["a"])
        covered = (band.lower <= true) & (true <= band.upper)
        assert covered[~np.isnan(band.lower)].mean() >= 0.9  # the promise for 95% intervals
        assert np.nanmedian(band.upper - band.lower) <= 1  # one step


def test_a_spell_of_zeros_does_not_widen_intervals_to_whole_numbers():
    x, y = widening(20_000)
    y[-200:] = 0
    band = curve_of(x, y, quantiles=[0.5]).quantile_curves[0.5]
    assert np.nanmedian(band.upper - band.lower) < WITHIN_NOISE


def test_the_state_is_bounded_and_the_same_whichever_quantiles_are_asked_for():
    x, y = widening(5000)
    one, other, plain = (fitted(x, y, quantiles=asked) for asked in ([0.5], [0.01, 0.7], []))
    assert one.snapshot("all") == other.snapshot("all")
    assert 0 < one.nbytes - plain.nbytes <= 52_000
    np.testing.assert_array_equal(one.curve("all").band, plain.curve("all").band)


def test_batches_reading_and_restoring_change_no_bit():
    x, y = widening(4000)
    settings = {"quantiles": FAN, "half_life": 900}
    engine = engine_for(**settings)
    for rows in np.split(np.arange(x.size), [3, 499, 500, 1234, 3000]):
        engine.fold(one_stream(x[rows], y[rows]))
        engine.curve("all")
        previous, engine = engine, engine_for(**settings)
        engine.restore("all", previous.snapshot("all"))
    assert engine.snapshot("all") == fitted(x, y, **settings).snapshot("all")


def test_merged_streams_give_the_quantiles_of_both():
    x, y = widening(20_000)
    settings = {"quantiles": FAN, "grid": {"min": 1, "max": 9, "count": 41}}
    low, high = (fitted(x[rows], y[rows], **settings) for rows in np.split(np.argsort(x + np.roll(x, 1)), 2))
    low.merge("all", high)
    assert worst_error(low.curve("all")) < 1.5 * WITHIN_NOISE


def test_more_axes_are_refused():
    with pytest.raises(SettingsError, match="quantiles: needs exactly one x, got 2: a, b"):
        engine_for(2, quantiles=[0.5])


@pytest.mark.parametrize("name", SHAPES)
def test_intervals_hold_and_fresh_rows_fall_under_the_curves_as_they_should(name):
    found = measures.measure(SHAPES[name], measures.draws(SHAPES[name], 20_000, runs=12, seed=5))
    assert np.nanmin(found.coverage) >= 0.85  # the promise is 0.9, and twelve runs give it to about 0.03
    assert found.miscalibration.max() <= 0.02


@needs("Rscript")
def test_the_error_is_near_that_of_quantreg_with_hindsight():
    shape = SHAPES["Latency against load"]
    drawn = measures.draws(shape, 2000, runs=6, seed=5)
    ratios = measures.measure(shape, drawn).squared_error / measures.quantreg_error(shape, drawn)
    assert stats.gmean(ratios) < 1.6
