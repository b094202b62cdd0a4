"""Squared error of values and slopes with default settings, over that of R's mgcv on the same draws."""

import numpy as np
from scipy import interpolate, stats

from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.r_peers import fits_from_r
from benchmarks.accuracy.shapes import REGRESSIONS, RegressionShape
from streamsmooth.arrays import Floats
from streamsmooth.engine.curve import Curve

COUNTS = 2000, 20_000
MOST_MEAN_RATIOS = {2000: (1.0, 1.0), 20_000: (0.85, 0.7)}
"""By count, for values and for slopes."""
MOST_RATIO = 1.3
_POINTS = 401

EVEN = {name: REGRESSIONS[name] for name in ("wave", "five cycles", "parabola", "lognormal x")} | {
    "nearly a line": RegressionShape(lambda x: 2 * x + 0.15 * np.sin(3 * x)),
}
UNEVEN = {name: REGRESSIONS[name] for name in ("narrow bump", "chirp", "power curve", "normal x")} | {
    "cubic to a plateau": RegressionShape(lambda x: np.minimum(x / 0.6, 1) ** 3, 0.1),
    "knee": RegressionShape(lambda x: 0.2 / (1.08 - x), 0.2, stats.uniform(), (0, 1)),
}
SHAPES = EVEN | UNEVEN


def grid_of(shape: RegressionShape) -> Floats:
    """The middles of equal parts of a shape's extent."""
    edges = np.linspace(*shape.extent, _POINTS + 1)
    return (edges[1:] + edges[:-1]) / 2


def truth_of(shape: RegressionShape) -> Floats:
    """The true values and slopes on the grid."""
    grid = grid_of(shape)
    return np.array([shape.mean(grid), (shape.mean(grid + 1e-7) - shape.mean(grid - 1e-7)) / 2e-7])


def draws_of(shape: RegressionShape, count: int, runs: int, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    return np.array([shape.draw(random, count) for _ in range(runs)])


def mgcv_fits(draws: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """By run and smoother: whether it converged; and its values and slopes on the grid."""
    fits = fits_from_r("mgcv.R", draws, grid).reshape(len(draws), 2, -1)
    return fits[..., 0], fits[..., 1:].reshape(len(draws), 2, 2, -1)


def joined(curve: Curve, grid: Floats) -> Floats:
    """The published values and slopes, joined by cubics, so the automatic grid is judged too."""
    values, slopes = curve.band.value, curve.derivatives["a"].value
    known = ~np.isnan(values + slopes)
    at = curve.points["a"][known]
    cubics = interpolate.CubicHermiteSpline(at, values[known], slopes[known])
    within = grid.clip(at[0], at[-1])
    slope = interpolate.CubicSpline(at, slopes[known])(within)
    return np.array([cubics(within) + slope * (grid - within), slope])


def our_fit(x: Floats, y: Floats, grid: Floats, **settings: object) -> Floats:
    """Our values and slopes on the grid."""
    return joined(curve_of(x, y, **settings), grid)


def error_ratios(shape: RegressionShape, count: int, runs: int, seed: int) -> tuple[Floats, int]:
    """For values and slopes, our error over the better smoother's; and the runs in which both converged."""
    draws, grid, truth = draws_of(shape, count, runs, seed), grid_of(shape), truth_of(shape)
    converged, theirs = mgcv_fits(draws, grid)
    kept = converged.all(axis=1)
    ours = np.array([our_fit(x, y, grid) for x, y in draws[kept]])
    least = ((theirs[kept] - truth) ** 2).mean(axis=(0, 3)).min(axis=0)
    return ((ours - truth) ** 2).mean(axis=(0, 2)) / least, int(kept.sum())


def report(runs: int, seed: int) -> list[bool]:
    """Print the table and how often mgcv converged, and return whether each figure is within its limit."""
    print("\n| Shape |", *(f"n = {count:,} |" for count in COUNTS))
    print("|---" * (1 + len(COUNTS)) + "|")
    ratios, converged = np.empty((len(SHAPES), len(COUNTS), 2)), 0
    for row, (name, shape) in zip(ratios, SHAPES.items(), strict=True):
        for column, count in enumerate(COUNTS):
            row[column], kept = error_ratios(shape, count, runs, seed)
            converged += kept
        print(f"| {name} |", *(f"{value:.2f} / {slope:.2f} |" for value, slope in row), flush=True)
    means = stats.gmean(ratios)
    print("| Geometric mean |", *(f"{value:.2f} / {slope:.2f} |" for value, slope in means))
    print(f"\nmgcv converged in {converged} of {runs * len(SHAPES) * len(COUNTS)} runs. Only those count.")
    return [*(ratios <= MOST_RATIO).ravel(), *(means <= [MOST_MEAN_RATIOS[n] for n in COUNTS]).ravel()]
