"""Bounded, wrapped and logarithmic axes, quantiles, and merging."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.fitting import curve_of, engine_for, fitted, one_stream, targets_of
from streamsmooth.core.inference.student import standard_errors, student_table
from streamsmooth.errors import SettingsError
from tests.engine import oracles
from tests.engine.dirty.test_awkward_values import at, mass

LOG = {"transform": {"a": "log"}}


def random(seed=0):
    return np.random.default_rng(seed)


def test_a_bounded_density_keeps_its_height_and_mass_inside():
    x, bounds = random().exponential(size=5000), {"a": [0, np.inf]}
    curve = curve_of(x, bounds=bounds)
    assert curve.points["a"][0] == 0 and mass(curve) == pytest.approx(1, abs=0.01)
    heights = [curve_of(draw, bounds=bounds).band.value[0] for draw in random().exponential(size=(25, 5000))]
    # A mirror is biased by 3 h / 8 here, about 0.09, and this mean has a standard error of 0.007.
    assert np.mean(heights) == pytest.approx(1, abs=0.12)
    assert np.array(curve_of(x, bounds=bounds, points=[-0.01]).band).tolist() == [[0]] * 4


@pytest.mark.parametrize("kernel", ["epanechnikov", "gaussian"])
def test_two_bounds_are_two_mirrors(kernel):
    x = random().beta(1, 2, (700, 2)) + 0.3
    curve = curve_of(x, bounds={"a": [0.3, 1.3]}, bandwidth=0.6, kernel=kernel)
    images = np.vstack(
        [np.c_[side + 2 * turn, x[:, 1]] for side in (x[:, 0], 0.6 - x[:, 0]) for turn in range(-4, 5)]
    )
    right = [oracles.weights(images, target, 0.6, kernel).sum() / 700 for target in targets_of(curve)]
    np.testing.assert_allclose(curve.band.value, right, atol=1e-9)
    assert curve.points["a"][[0, -1]].tolist() == [0.3, 1.3]


@pytest.mark.parametrize("settings", [{"bounds": {"a": [0, 1]}}, {"period": {"a": 1}}])
def test_a_flat_density_is_smoothed_widely_when_its_edges_are_declared(settings):
    curve = curve_of(random().uniform(size=20_000), **settings)
    assert curve.bandwidth["a"] > 0.04
    np.testing.assert_allclose(curve.band.value, 1, atol=0.06)


@pytest.mark.parametrize("deviation", [3, 30])
def test_directions_around_north_have_one_mode(deviation):
    curve = curve_of(random().normal(0, deviation, 1000), period={"a": 360})
    assert curve.points["a"][[0, -1]].tolist() == [0, 360] and curve.mass_outside == 0
    assert curve.band.value[0] == pytest.approx(curve.band.value[-1])
    assert mass(curve) == pytest.approx(1, abs=0.02)
    turn = np.linspace(-3, 3, 61) * deviation
    np.testing.assert_allclose(at(curve, turn % 360) * deviation, stats.norm.pdf(turn / deviation), atol=0.05)


def test_a_wrapped_regression_equals_least_squares_on_the_circle():
    x = random().uniform(-720, 720, 900)
    y = np.cos(np.radians(x - 20)) + random(1).normal(0, 0.1, 900)
    curve = curve_of(x, y, period={"a": 360}, bandwidth=40, grid={"min": -180, "max": 540, "count": 25})
    right = [
        oracles.least_squares((x[:, None] - t + 180) % 360 - 180, y, 0, 40, 1) for t in curve.points["a"]
    ]
    np.testing.assert_allclose(curve.band.value, [fit[""] for fit in right], atol=1e-9)
    np.testing.assert_allclose(curve.derivatives["a"].value, [fit["a"] for fit in right], atol=1e-9)
    automatic = curve_of(x, y, period={"a": 360})
    np.testing.assert_allclose(
        automatic.band.value, np.cos(np.radians(automatic.points["a"] - 20)), atol=0.05
    )


def test_hours_wrap_to_midnight():
    hours = np.arange(4800.0) % 24
    curve = curve_of(hours, hours**2, period={"a": 24})
    assert curve.points["a"].tolist() == list(range(25))
    assert curve.band.value[[0, 23, 24]] == pytest.approx([0, 529, 0], abs=1e-9)


def test_a_million_latencies_have_mass_one_and_the_right_percentiles():
    law = stats.lognorm(1.2, scale=40)
    curve = curve_of(law.rvs(1_000_000, random_state=random()), quantiles=[0.5, 0.99, 0.999], **LOG)
    assert mass(curve) == pytest.approx(1, abs=0.01)
    assert curve.quantiles == pytest.approx({q: law.ppf(q) for q in (0.5, 0.99, 0.999)}, rel=0.02)
    assert at(curve, 20) == pytest.approx(law.pdf(20), rel=0.02)


@pytest.mark.parametrize("settings", [{}, {"bandwidth": 0.2, "grid": {"min": 0, "max": 2, "count": 9}}])
def test_quantiles_count_the_mass_beyond_the_grid(settings):
    x = random().lognormal(size=50_000)
    found = curve_of(x, quantiles=[0.1, 0.9, 0.99], **settings).quantiles
    assert list(found.values()) == pytest.approx(np.quantile(x, [0.1, 0.9, 0.99]), rel=0.01)


def test_quantiles_of_repeated_values_are_those_values():
    assert curve_of(np.tile([1.0, 1, 1, 1, 2], 200), quantiles=[0.5, 0.9]).quantiles == {0.5: 1, 0.9: 2}
    timeouts = np.minimum(random().lognormal(size=20_000), 5)
    assert curve_of(timeouts, quantiles=[0.96]).quantiles[0.96] == pytest.approx(5, rel=1e-3)


def test_derivatives_on_a_log_axis_are_in_the_original_units():
    x = np.c_[random().lognormal(size=2000), random(1).uniform(size=2000)]
    u, points = np.log(x[:, 0]), np.array([[0.5, 0.4], [2.0, 0.6]])
    curve, (a, b) = curve_of(x, u**3 + u * x[:, 1], degree=3, bandwidth=1, points=points, **LOG), points.T
    log = np.log(a)
    right = {"a": (3 * log**2 + b) / a, "a,b": 1 / a, "a,a,a": (6 - 18 * log + 6 * log**2 + 2 * b) / a**3}
    for name, derivative in right.items():
        np.testing.assert_allclose(curve.derivatives[name][:3], [derivative] * 3, rtol=1e-7)
    np.testing.assert_array_equal(targets_of(curve), points)


def test_a_log_y_gives_the_geometric_mean_and_its_slope():
    x = random().uniform(size=5000)
    curve = curve_of(
        x, np.exp(3 * x + random(1).normal(0, 0.2, 5000)), transform={"y": "log"}, points=[0.5], level=0.9999
    )
    for band, right in ((curve.band, np.exp(1.5)), (curve.derivatives["a"], 3 * np.exp(1.5))):
        assert band.lower < right < band.upper and band.value == pytest.approx(right, rel=0.03)


@pytest.mark.parametrize("regression", [True, False])
def test_merging_adds_the_sums(regression):
    x = random().normal(size=(2345, 2))
    y = 1e3 * np.arange(2345) % 7 + x.prod(axis=1) if regression else None
    settings = {"bandwidth": [1, 2], "points": [[0, 0], [1, -1]]}
    first, second = (
        fitted(x[part], y if y is None else y[part], **settings) for part in np.split(np.arange(2000), [777])
    )
    first.merge("all", second)
    first.fold(one_stream(x[2000:], y if y is None else y[2000:]))
    merged, whole = first.curve("all"), curve_of(x, y, **settings)
    assert (merged.count, second.curve("all").count) == (2345, 1223)
    np.testing.assert_allclose(merged.band.value, whole.band.value, rtol=1e-9)
    np.testing.assert_allclose(merged.effective_count, whole.effective_count, rtol=1e-9)


def test_merging_streams_with_their_own_bandwidths_and_centres():
    x = random().uniform(size=30_000)
    y, settings = 5 * x + np.sin(6 * x) + random(1).normal(0, 0.3, x.size), {"points": [0.2, 0.5, 0.8]}
    order = np.r_[np.argsort(x[:20_000] > 0.5, kind="stable"), 20_000:30_000]
    engine = engine_for(**settings)
    for part in np.split(order[:20_000], [3, 9000]):
        engine.merge("all", fitted(x[part], y[part], **settings))
    engine.fold(one_stream(x[20_000:], y[20_000:]))
    merged, whole = engine.curve("all").band, curve_of(x, y, **settings).band
    assert (abs(merged.value - whole.value) < 2 * whole.stderr).all()
    np.testing.assert_allclose(merged.stderr, whole.stderr, rtol=1)  # each has about 8 degrees of freedom
    with pytest.raises(SettingsError, match="explicit points"):
        fitted(x, y).merge("all", fitted(x, y))


@pytest.mark.parametrize("level", [0.1, 0.5, 0.95, 0.9999])
def test_students_quantiles_are_scipys(level):
    freedom = np.array([1, 1.3, 2, 4.5, 11, 60])
    found = [standard_errors(student_table(level), each) for each in freedom]
    np.testing.assert_allclose(found, stats.t.ppf((1 + level) / 2, freedom), rtol=1e-3)
