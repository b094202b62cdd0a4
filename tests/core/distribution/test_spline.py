import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline

from streamsmooth.core.distribution.spline import leave_one_out, monotone_cubic, smooth, spline_scratch


@pytest.mark.parametrize("size", [6, 7, 64])
def test_the_fit_and_its_held_out_misses_are_scipys(size):
    random = np.random.default_rng(size)
    x, z, weights = (
        random.uniform(0.5, 2, size).cumsum(),
        random.normal(size=size),
        random.uniform(1, 9, size),
    )
    gaps, inverse_gaps = np.r_[np.diff(x), 0], np.r_[1 / np.diff(x), 0]
    scratch, (fit, misses, leverages) = spline_scratch.py_func(size), np.empty((3, size))
    smooth(gaps, inverse_gaps, z, 3 / weights, scratch, fit)
    leave_one_out(inverse_gaps, 3 / weights, scratch, misses, leverages)
    np.testing.assert_allclose(fit, make_smoothing_spline(x, z, weights, lam=3)(x), atol=1e-9)
    np.testing.assert_allclose(misses * (1 - leverages), z - fit, atol=1e-9)
    others = np.arange(size) != 2
    without = make_smoothing_spline(x[others], z[others], weights[others], lam=3)
    assert misses[2] == pytest.approx(z[2] - without(x[2]))


def test_the_cubic_passes_through_its_knots_and_does_not_overshoot_a_step():
    x, y = np.arange(6.0), np.array([0, 0, 0, 1, 1, 1.0])
    np.testing.assert_array_equal(monotone_cubic(x, y, x), y)
    assert (np.diff(monotone_cubic(x, y, np.linspace(-1, 6, 99))) >= 0).all()
