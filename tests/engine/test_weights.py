"""A row's weight says how much it counts. Only the ratios of weights matter."""

import numpy as np
import pytest

from benchmarks.accuracy.fitting import engine_for, fitted, one_stream
from streamsmooth.engine.alerts import Anomaly, Drift
from streamsmooth.errors import StateError
from tests.engine import oracles
from tests.engine.test_exactness import EXACT, sample

GIVEN = {"bandwidth": 0.2, "points": [0.1, 0.5, 0.8]}
SETTINGS = {
    "regression": (True, {}),
    "quantile curves": (True, {"quantiles": [0.5, 0.9]}),
    "forgetting": (True, {"half_life": 700}),
    "forgetting in time": (True, {"half_life": "700ms"}),
    "per window": (True, {"bandwidth": "per-window", "window": 500}),
    "period": (True, {"period": {"a": 1}}),
    "given": (True, GIVEN),
    "density": (False, {"quantiles": [0.1, 0.5]}),
    "forgetting density": (False, {"half_life": 700, "bounds": {"a": [0, 1]}}),
    "log density": (False, {"transform": {"a": "log"}}),
}
EACH_SETTING = pytest.mark.parametrize(("regression", "settings"), SETTINGS.values(), ids=SETTINGS)


def wave(x):
    return np.sin(6 * x)


def noisy_wave(count, seed=0):
    random = np.random.default_rng(seed)
    x = random.random(count)
    return x, wave(x) + random.normal(0, 0.3, count), random.lognormal(0, 1, count)


def weighted_rows(x, y, weight):
    return one_stream(x, y)._replace(weight=weight, time=np.arange(float(len(x))))


def weighed(x, y, weight, **settings):
    rows = weighted_rows(x, y, weight)
    engine = engine_for(rows.x.shape[1], y is not None, weight="w", **settings)
    engine.fold(rows)
    return engine


def numbers(engine):
    """All that an estimate says, as one array."""
    curve = engine.curve("all")
    bands = [curve.band, *curve.derivatives.values(), *curve.quantile_curves.values()]
    single = [*curve.bandwidth.values(), *curve.quantiles.values(), curve.mass_at_zero or 0, curve.count]
    return np.concatenate([*map(np.ravel, bands), *curve.points.values(), curve.effective_count, single])


def inner(curve):
    return abs(curve.points["a"] - 0.5) < 0.48


@pytest.mark.parametrize(("axes", "degree", "count"), [(1, 1, 30), (1, 3, 1250), (2, 2, 1250)])
def test_a_regressions_sums_are_the_oracles(axes, degree, count):
    x, y = sample(count, axes)
    weight = np.random.default_rng(1).lognormal(5, 2, count)
    points = np.random.default_rng(0).uniform(0.2, 0.8, (5, axes))
    engine = weighed(x, y, weight, degree=degree, bandwidth={"scale": 1.3, "rate": 0.2}, points=points)
    for point, sums in zip(points, engine.target_sums("all"), strict=True):
        k = weight * oracles.weights(x, point, oracles.bandwidths(count, axes, 1.3, 0.2))
        z = ((x - point)[:, None] ** np.array(sums.powers)).prod(axis=2)
        np.testing.assert_allclose(sums.S, z.T * k @ z, rtol=0, atol=EXACT * k.sum())
        np.testing.assert_allclose(sums.T, z.T * k @ y, rtol=0, atol=EXACT * k.sum())


@pytest.mark.parametrize("half_life", [None, 300, "300ms"])
def test_a_density_is_the_oracles_and_forgetting_multiplies_the_weights(half_life):
    x, _, weight = noisy_wave(1250)
    curve = weighed(x, None, weight, half_life=half_life, **GIVEN).curve("all")
    weight = weight * 2 ** (np.arange(1250) / 300) if half_life else weight
    expected = [oracles.density(x[:, None], point, 0.2, weight) for point in GIVEN["points"]]
    np.testing.assert_allclose(curve.band.value, expected, rtol=EXACT)


@EACH_SETTING
@pytest.mark.parametrize("count", [130, 4150])
def test_scaling_all_weights_changes_nothing(regression, settings, count):
    x, y, weight = noisy_wave(count)
    x[::9] = 0
    plain, *scaled = (
        numbers(weighed(x, y if regression else None, weight * factor, **settings))
        for factor in (1, 1e-9, 1e12)
    )
    # The sketch behind quantile curves holds 32-bit floats.
    tolerance = 1e-4 if regression and "quantiles" in settings else EXACT
    for other in scaled:
        np.testing.assert_allclose(other, plain, rtol=tolerance, atol=tolerance)


@EACH_SETTING
def test_a_snapshot_goes_on_to_the_same_bits(regression, settings):
    x, y, weight = noisy_wave(3000)
    rows = weighted_rows(x, y if regression else None, weight)
    pages = None
    for part in (slice(57), slice(57, 1234), slice(1234, None)):
        engine = engine_for(1, regression, weight="w", **settings)
        if pages:
            engine.restore("all", pages)
        engine.fold(type(rows)(rows.names, *(column[part] for column in rows[1:])))
        pages = engine.snapshot("all")
    whole = weighed(x, y if regression else None, weight, **settings)
    np.testing.assert_array_equal(numbers(engine), numbers(whole))
    with pytest.raises(StateError, match="weighted"):
        engine_for(1, regression, **settings).restore("all", pages)


@pytest.mark.parametrize("regression", [True, False])
def test_equal_weights_give_the_estimate_of_none(regression):
    x, y, _ = noisy_wave(6000)
    y = y if regression else None
    np.testing.assert_allclose(numbers(weighed(x, y, np.full(6000, 7.0))), numbers(fitted(x, y)), atol=EXACT)


def test_rates_weighted_by_their_requests_give_the_true_rate_within_their_intervals():
    covered, levels = [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        x = random.random(4000)
        requests = np.ceil(random.lognormal(3, 2, 4000))
        # Quiet minutes fail far more often, so the plain mean of the rates is several times too high.
        failing = np.where(requests < 10, 0.3, 0.01) * (0.5 + x)
        curve = weighed(x, random.binomial(requests.astype(int), failing) / requests, requests).curve("all")
        many = np.ceil(random.lognormal(3, 2, 500_000))
        truth = np.average(np.where(many < 10, 0.3, 0.01), weights=many) * (0.5 + curve.points["a"])
        covered.append(((curve.band.lower <= truth) & (truth <= curve.band.upper))[inner(curve)].mean())
        levels.append((curve.band.value / truth)[inner(curve)].mean())
    # Each is three of its standard errors over these seeds.
    assert np.mean(levels) == pytest.approx(1, abs=0.03)
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("heavy", [1e6, 1e15, 1e45])
def test_one_very_heavy_row_leaves_the_rest_of_the_curves_alone(heavy):
    x, y, weight = noisy_wave(8000)
    x[3000], y[3000], weight[3000] = 0.1, wave(0.1), heavy
    curve = weighed(x, y, weight, quantiles=[0.5]).curve("all")
    far = inner(curve) & (curve.points["a"] > 0.4)
    for band in (curve.band, curve.quantile_curves[0.5]):
        assert abs(band.value - wave(curve.points["a"]))[far].max() < 0.1  # a third of the noise
        assert np.isfinite(band.lower[far]).all()


def test_a_stretch_of_light_rows_keeps_its_curves():
    x, y, _ = noisy_wave(8000)
    curve = weighed(x, y, 1e6**x, quantiles=[0.5]).curve("all")
    for band in (curve.band, curve.quantile_curves[0.5]):
        assert abs(band.value - wave(curve.points["a"]))[inner(curve)].max() < 0.1  # a third of the noise


def test_light_rows_neither_bend_the_curves_nor_choose_the_bandwidth():
    x, y, _ = noisy_wave(12_000)
    light = np.arange(12_000) % 3 > 0
    y[light] = np.random.default_rng(1).normal(5, 10, light.sum())
    curve = weighed(x, y, np.where(light, 1e-7, 1), quantiles=[0.9]).curve("all")
    alone = fitted(x[~light], y[~light]).curve("all")
    # Two choices from the same rows, dealt into other groups, differ by up to a third.
    assert curve.bandwidth["a"] == pytest.approx(alone.bandwidth["a"], rel=0.35)
    truth = wave(curve.points["a"])
    assert abs(curve.band.value - truth)[inner(curve)].max() < 0.1  # a third of the noise
    assert abs(curve.quantile_curves[0.9].value - truth - 0.3 * 1.2816)[inner(curve)].max() < 0.15  # a half


@pytest.mark.parametrize("half_life", [None, 10**9])
def test_a_densitys_quantiles_and_zeros_follow_the_weights(half_life):
    x = np.floor(np.random.default_rng(3).lognormal(0.8, 1, 9000))
    weight = 1 + x
    settings = {"quantiles": [0.02, 0.5, 0.9], "transform": {"a": "log"}, "half_life": half_life}
    curve = weighed(x, None, weight, **settings).curve("all")
    assert curve.count == 9000
    assert curve.mass_at_zero == pytest.approx(np.average(x == 0, weights=weight), rel=1e-5)  # the fading
    expected = np.quantile(x, settings["quantiles"], weights=weight, method="inverted_cdf")
    assert [*curve.quantiles.values()] == expected.tolist()


def test_a_proportion_follows_the_weights():
    random = np.random.default_rng(0)
    x = random.random(20_000)
    failed = random.random(20_000) < 0.5
    curve = weighed(x, failed * 1.0, np.where(failed, 1.0, 9.0)).curve("all")
    assert curve.band.value[inner(curve)] == pytest.approx(0.1, abs=0.02)  # four standard errors at an edge
    assert ((curve.band.lower < 0.1) & (curve.band.upper > 0.1))[inner(curve)].all()


@pytest.mark.parametrize("regression", [True, False])
def test_anomalies_keep_their_rate_and_only_a_change_is_drift(regression):
    anomalies = false_drifts = 0
    for seed in range(8):
        x, y, weight = noisy_wave(30_000, seed)
        y[25_000:] += 0.5
        readings = (x, y) if regression else (y, None)
        alerts = weighed(*readings, weight * 1e9, anomalies=0.01, drift=True).take_alerts()
        starts = [alert.time for alert in alerts if isinstance(alert, Drift) and alert.state == "started"]
        assert max(starts) > 25_000
        false_drifts += sum(time < 25_000 for time in starts)
        anomalies += sum(isinstance(alert, Anomaly) and alert.time < 25_000 for alert in alerts)
    assert false_drifts <= 2  # 0.3 are to be expected in 200,000 rows
    assert anomalies == pytest.approx(2000, rel=0.15)  # the threshold is itself an estimate
