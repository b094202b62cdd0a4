"""With bandwidth and targets given, results are the papers' formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.accuracy.fitting import curve_of, engine_for, fitted, one_stream, targets_of
from tests.engine import oracles

EXACT = 1e-9  # the promise; it is relative to the largest entry of each quantity


def sample(count, axes, seed=1):
    random = np.random.default_rng(seed)
    x = random.uniform(size=(count, axes))
    return x, np.sin(4 * x).sum(axis=1) + x.prod(axis=1) + random.normal(0, 0.3, count)


def assert_equal(curve, expected):
    ours = {"": curve.band.value} | {name: band.value for name, band in curve.derivatives.items()}
    assert ours.keys() == expected[0].keys()
    for name, values in ours.items():
        right = np.array([at_target[name] for at_target in expected])
        np.testing.assert_allclose(values, right, rtol=0, atol=EXACT * abs(right).max(), err_msg=name)


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("axes", [1, 2, 3, 4])
def test_values_and_derivatives_equal_weighted_least_squares(axes, degree):
    x, y = sample(3050, axes)
    scale = np.linspace(1.1, 1.5, axes) * (0.5 if axes == 1 else 1)
    points = np.random.default_rng(2).uniform(0.25, 0.75, (11, axes))
    curve = curve_of(x, y, degree=degree, bandwidth={"scale": scale, "rate": 0.1}, points=points)
    h = oracles.bandwidths(len(x), axes, scale, 0.1)
    np.testing.assert_array_equal(targets_of(curve), points)
    assert_equal(curve, [oracles.least_squares(x, y, point, h, degree) for point in points])
    assert (curve.count, curve.windows) == (3050, 31)
    np.testing.assert_allclose(list(curve.bandwidth.values()), h[-1])


@pytest.mark.parametrize("kernel", oracles.KERNELS)
@pytest.mark.parametrize("counts", [(37,), (7, 5), (3, 4, 3)])
def test_every_kernel_on_a_grid_with_its_edges(kernel, counts):
    x, y = sample(4000, len(counts))
    grid = [{"min": 0, "max": 1, "count": count} for count in counts]
    h = oracles.bandwidths(len(x), len(counts), 0.1 * len(counts))
    regression = curve_of(x, y, degree=2, kernel=kernel, bandwidth=h[0], grid=grid)
    targets = targets_of(regression)
    assert targets[1, -1] > targets[0, -1], "the last axis varies fastest"
    assert_equal(regression, [oracles.least_squares(x, y, t, h, 2, kernel) for t in targets])
    density = curve_of(x, kernel=kernel, bandwidth=h[0], grid=grid)
    assert_equal(density, [{"": oracles.density(x, t, h, kernel=kernel)} for t in targets])


@pytest.mark.parametrize(("axes", "degree"), [(1, 0), (1, 1), (1, 3), (2, 1), (2, 2)])
def test_equals_the_woodbury_recursion(axes, degree):
    x, y = sample(1500, axes)
    points = np.random.default_rng(3).uniform(0.2, 0.8, (4, axes))
    curve = curve_of(x, y, degree=degree, window=150, bandwidth={"scale": 1.2, "rate": 0.2}, points=points)
    h = oracles.bandwidths(len(x), axes, 1.2, 0.2, 150)
    assert_equal(curve, [oracles.woodbury(x, y, point, h, degree, 150) for point in points])


@pytest.mark.parametrize("window", [1, 7])
@pytest.mark.parametrize("axes", [1, 2, 4])
@pytest.mark.parametrize("weighting", ["equal", {"ell": 0}, {"ell": 0.5}, {"nu": 0.3}])
def test_density_equals_equation_2_3(weighting, axes, window):
    x = np.random.default_rng(4).normal(size=(500, axes))
    points, schedule = x[:9] / 2, {"scale": 2, "rate": 0.2}
    curve = curve_of(x, window=window, bandwidth=schedule, weighting=weighting, points=points)
    h, exponents = oracles.bandwidths(500, axes, 2, 0.2, window), {} if weighting == "equal" else weighting
    ends = (np.arange(500) // window + 1.0) * window
    w = h.prod(axis=1) ** (1 - exponents.get("ell", 1)) * ends ** -exponents.get("nu", 0)
    assert_equal(curve, [{"": oracles.density(x, point, h, w)} for point in points])
    outside = ((x < points.min(axis=0)) | (x > points.max(axis=0))).any(axis=1)
    assert curve.mass_outside == pytest.approx(w @ outside / w.sum())


@pytest.mark.parametrize("bandwidth", [0.4, {"scale": 1.5, "rate": 0.2}])
def test_an_automatic_grid_stays_exact_while_it_grows_and_thins(bandwidth):
    random = np.random.default_rng(5)
    x = (random.normal(size=6000) * np.linspace(0.5, 5, 6000) + np.linspace(0, 20, 6000))[:, None]
    h = oracles.bandwidths(6000, 1, **({"scale": bandwidth} if bandwidth == 0.4 else bandwidth))
    curve = curve_of(x, bandwidth=bandwidth)
    assert curve.points["a"][0] < x.min() and curve.points["a"][-1] > x.max()
    assert_equal(curve, [{"": oracles.density(x, target, h)} for target in targets_of(curve)])


def test_effective_count_is_kishs():
    x, y = sample(1000, 1)
    curve = curve_of(x, y, bandwidth={"scale": 0.5, "rate": 0.2}, points=[0.3, 7])
    w = oracles.weights(x, 0.3, oracles.bandwidths(1000, 1, 0.5, 0.2))
    np.testing.assert_allclose(curve.effective_count, [w.sum() ** 2 / (w @ w), 0])
    assert np.isnan(curve.band.value[1])


def test_large_offsets_and_units_cost_no_accuracy():
    x, y = sample(2000, 1)
    hours = np.round(x * 1000)
    plain = curve_of(hours, y, degree=2, bandwidth=100, points=[500])
    epoch = curve_of(1.7e12 + 3.6e6 * hours, y + 1e6, degree=2, bandwidth=3.6e8, points=[1.7e12 + 1.8e9])
    assert epoch.band.value - 1e6 == pytest.approx(plain.band.value, abs=EXACT)
    assert epoch.derivatives["a"].value * 3.6e6 == pytest.approx(plain.derivatives["a"].value, rel=EXACT)


@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": {"scale": 0.9, "rate": 0.2}, "points": [0.2, 0.5], "window": 30},
        {"window": 30, "warmup": 100},
        {"window": 30, "warmup": 100, "regression": False},
        {"window": 30, "warmup": 60, "bandwidth": "per-window"},
    ],
)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(0, 1500), max_size=12), seed=st.integers(0, 99))
def test_batches_other_streams_reading_and_restoring_change_no_bit(options, cuts, seed):
    x, y = sample(1500, 1, seed)
    y = y if options.get("regression", True) else None
    stream, names = np.random.default_rng(seed).integers(0, 3, 1500, np.int32), ["p", "q", "r"]
    mixed = engine_for(**options)
    for rows in np.split(np.arange(1500), sorted(cuts)):
        mixed.fold(
            one_stream(x[rows], None if y is None else y[rows])._replace(names=names, stream=stream[rows])
        )
        previous, mixed = mixed, engine_for(**options)
        for name in previous.streams:
            previous.curve(name)
            mixed.restore(name, previous.snapshot(name))
    for index, name in enumerate(names):
        own = {key: value for key, value in options.items() if key != "regression"}
        alone = fitted(x[stream == index], None if y is None else y[stream == index], **own)
        assert mixed.snapshot(name) == alone.snapshot("all")
