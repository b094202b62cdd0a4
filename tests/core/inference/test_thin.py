"""Regressions on axes that move together."""

import numpy as np
import pytest
from scipy import spatial

from benchmarks.accuracy import awkward
from streamsmooth import Regression


@pytest.mark.parametrize(("correlation", "step"), [(0.99, 0), (0.9999, 0.2), (0.999999, 0)])
def test_rows_on_a_ridge_have_values_and_intervals_that_hold(correlation, step):
    found = awkward.correlated(correlation, 4000, runs=8, seed=6, step=step)
    assert min(found.valued, found.predicted) >= awkward.LEAST_VALUED
    assert found.held >= awkward.LEAST_COVERAGE
    assert found.error < 0.06  # a fifth of the noise


def two_thermometers(count=20_000):
    """Coarse readings. The second follows the first but for its rounding, except on a few humid days."""
    random = np.random.default_rng(7)
    first = random.binomial(44, 0.5, count) + random.integers(-12, 13, count)
    second = first + (first > 30) * random.integers(0, 4, count)
    x = np.c_[first / 50, (second / 66).round(4)]
    return x, 10 * first + 30 * np.sin(2.0 * first) + random.normal(0, 20, count)


def test_a_ridge_of_rounded_readings_has_values_and_no_slope_from_the_rounding():
    x, y = two_thermometers()
    model = Regression().fit(x, y)
    curve = model.estimate()
    nearest = spatial.KDTree(np.column_stack(list(curve.points.values()))).query(x)[1]
    for found in (curve.value[nearest], curve.lower[nearest], model.predict(x), curve.at(x)):
        assert np.isfinite(found).mean() >= awkward.LEAST_VALUED
    for band in curve.derivatives.values():
        assert not (abs(band.value) > 30_000).any()  # ten times the steepest step between two readings
        assert np.isnan(band.value[np.isnan(curve.value)]).all()


def test_the_rounding_of_float32_is_no_direction():
    random = np.random.default_rng(8)
    celsius = random.normal(15, 8, 5000)
    x = np.c_[celsius, 1.8 * celsius + 32].astype(np.float32)
    model = Regression().fit(x, np.sin(celsius / 5) + random.normal(0, 0.1, celsius.size))
    curve = model.estimate()
    assert "collinear" in curve.notes
    assert not any((abs(band.value) > 10).any() for band in curve.derivatives.values())
    errors = model.predict(x) - np.sin(celsius / 5)
    assert np.isfinite(errors).mean() >= awkward.LEAST_VALUED and np.nanstd(errors) < 0.02


@pytest.mark.parametrize(("axes", "settings"), [(2, {"bandwidth": 0.4}), (3, {})])
def test_predict_follows_a_ridge_that_most_targets_miss(axes, settings):
    random = np.random.default_rng(9)
    along = random.normal(size=5000)
    x = along[:, None] * [1, 0.7, 1.3][:axes] + random.normal(0, 0.001, (along.size, axes))
    model = Regression(**settings).fit(x, along + random.normal(0, 0.1, along.size))
    errors = model.predict(x) - along
    assert np.isfinite(errors).mean() >= awkward.LEAST_VALUED and np.nanstd(errors) < 0.03
    assert np.isnan(model.predict([[1, -1, 0][:axes]]))
