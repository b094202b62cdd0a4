"""Small versions of the accuracy benchmarks, with the same limits."""

import os
import shutil

import numpy as np
import pytest

from benchmarks.accuracy import coverage, one_axis, two_axes
from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.shapes import DENSITIES, REGRESSIONS, wave
from streamsmooth.core.sums import kernels
from tests.engine import oracles


@pytest.mark.skipif(not (shutil.which("Rscript") or os.environ.get("CI")), reason="needs R with KernSmooth")
@pytest.mark.parametrize(
    "name", ["wave", "parabola", "narrow bump", "power curve", "normal", "claw", "lognormal"]
)
def test_error_is_level_with_kernsmooths(name):
    assert one_axis.error_ratio((REGRESSIONS | DENSITIES)[name], runs=25, seed=11) <= one_axis.MOST_RATIO


@pytest.mark.parametrize("name", ["waves", "second axis irrelevant", "normal density"])
def test_error_on_two_axes_is_near_the_best_fixed_bandwidths(name):
    assert two_axes.error_ratio(two_axes.SURFACES[name], runs=5, seed=11) <= two_axes.MOST_RATIO


@pytest.mark.parametrize("correlations", [coverage.INDEPENDENT, coverage.DEPENDENT])
@pytest.mark.parametrize(("axes", "count", "runs"), [(1, 2000, 150), (1, 20_000, 60), (2, 2000, 40)])
def test_intervals_cover(axes, count, runs, correlations):
    least, most = coverage.LIMITS
    shares = coverage.coverage(coverage.Case(axes, count, correlations), runs, seed=11)
    assert all(least <= share <= most for share in shares.values()), shares


@pytest.mark.parametrize(
    "settings",
    [{"degree": degree} for degree in (0, 2, 3, 4, 5)] + [{"kernel": kernel} for kernel in kernels.NAMES[1:]],
    ids=str,
)
def test_intervals_cover_with_every_degree_and_kernel(settings):
    least, most = coverage.LIMITS
    assert (
        least
        <= coverage.coverage(coverage.Case(1, 5000, coverage.INDEPENDENT), 100, seed=11, **settings)["value"]
        <= most
    )


def test_the_level_sets_the_width():
    x, y = REGRESSIONS["wave"].draw(np.random.default_rng(1), 20_000)
    wide, narrow = (curve_of(x, y, level=level, points=[0.5]).band for level in (0.99, 0.5))
    assert wide.lower < narrow.lower < narrow.upper < wide.upper and wide.stderr == narrow.stderr


@pytest.mark.parametrize("regression", [True, False])
def test_a_per_window_bandwidth_shrinks_as_the_global_one_does(regression):
    random = np.random.default_rng(2)
    x = random.normal(size=40_000) / 4
    y = wave(x) + random.normal(0, 0.3, x.size) if regression else None
    early, late, auto = (
        curve_of(x[:count], y if y is None else y[:count], bandwidth=how, window=200).bandwidth["a"]
        for count, how in ((2500, "per-window"), (40_000, "per-window"), (40_000, "global"))
    )
    assert late / early == pytest.approx(16**-0.2, rel=0.2)  # the mean of a dozen noisy choices
    assert late == pytest.approx(auto, rel=0.3)


@pytest.mark.parametrize("count", [300, 350])
def test_converged_says_whether_the_last_whole_window_moved_beta_by_less(count):
    x, y = REGRESSIONS["wave"].draw(np.random.default_rng(3), count)
    given, h = {"bandwidth": 0.2, "points": [0.3, 0.6, 9]}, oracles.bandwidths(300, 1, 0.2)
    before, after = (
        np.array([list(oracles.least_squares(x[:n, None], y[:n], t, h[:n], 1).values()) for t in (0.3, 0.6)])
        for n in (200, 300)
    )
    moved = np.linalg.norm(after - before, axis=1).max()
    assert curve_of(x, y, tolerance=moved * 1.001, **given).converged is True
    assert curve_of(x, y, tolerance=moved * 0.999, **given).converged is False
    assert curve_of(x, y, **given).converged is None
    assert curve_of(x[:99], y[:99], tolerance=1e9, **given).converged is None


def test_derivatives_limits_the_order_reported():
    x = np.random.default_rng(4).uniform(size=(600, 2))
    assert list(curve_of(x, x[:, 0], degree=2).derivatives) == ["a", "b", "a,a", "a,b", "b,b"]
    assert list(curve_of(x, x[:, 0], degree=2, derivatives=1).derivatives) == ["a", "b"]
    assert not curve_of(x, x[:, 0], derivatives=0).derivatives
