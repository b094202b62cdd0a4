"""The error, calibration and coverage of quantile curves on simulated streams."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.fitting import curve_of
from benchmarks.quantiles.shapes import Shape
from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.spline import monotone_cubic

PROBABILITIES = (0.1, 0.5, 0.9, 0.99)
FREEDOMS = (2, 3, 4, 6, 9, 13, 20)
"""The natural splines that `rq` is given. The best of them is chosen in hindsight."""
_POINTS = 191
_FRESH_ROWS = 60_000  # so a share in a third of x has a standard error of at most 0.35 points


class Measured(NamedTuple):
    """Each entry is by probability, and a mean over the runs."""

    squared_error: Floats
    miscalibration: Floats
    """How far the share of fresh rows under the curve is from nominal, in the worst third of x."""
    coverage: Floats
    """Of the intervals that were published; NaN if none was."""


def grid_of(shape: Shape) -> Floats:
    """Points that are spread as x is, over its central 95%."""
    return np.asarray(shape.x.ppf(np.linspace(0.025, 0.975, _POINTS)))


def draws(shape: Shape, count: int, runs: int, seed: int) -> Floats:
    """(runs, 2, count): each run's x and y."""
    random = np.random.default_rng([seed, count])
    return np.array([shape.draw(count, random) for _ in range(runs)])


def _truth(shape: Shape, x: Floats) -> Floats:
    return np.array([shape.quantile(x, probability) for probability in PROBABILITIES])


def _as_predicted(points: Floats, values: Floats, x: Floats) -> Floats:
    """Published values joined by the cubic that `predict` uses, so the automatic grid is judged too."""
    return np.array([monotone_cubic(points[~np.isnan(row)], row[~np.isnan(row)], x.copy()) for row in values])


def _miscalibration(shape: Shape, curves: list[tuple[Floats, Floats]]) -> Floats:
    """On an atom, any share between that below it and that up to it is right."""
    x, y = shape._replace(x_memory=0, noise_memory=0).draw(_FRESH_ROWS, np.random.default_rng(0))
    heights = np.array([_as_predicted(points, values, x) for points, values in curves])
    nominal = np.array(PROBABILITIES)
    misses = []
    for third in np.array_split(np.argsort(x), 3):
        below = (y[third] < heights[..., third]).mean(axis=(0, 2))
        up_to = (y[third] <= heights[..., third]).mean(axis=(0, 2))
        misses.append(abs(nominal.clip(below, up_to) - nominal))
    return np.asarray(np.max(misses, axis=0))


def measure(shape: Shape, runs: Floats) -> Measured:
    """Fit each run with default settings."""
    grid = grid_of(shape)
    curves = []
    covered = published = np.zeros(len(PROBABILITIES))
    for x, y in runs:
        curve = curve_of(x, y, quantiles=PROBABILITIES)
        points = curve.points["a"]
        values, lower, upper = np.swapaxes(list(curve.quantile_curves.values()), 0, 1)
        truth = _truth(shape, points)
        inside = (grid[0] <= points) & (points <= grid[-1])
        covered = covered + ((lower <= truth) & (truth <= upper))[:, inside].sum(axis=1)
        published = published + np.isfinite(lower)[:, inside].sum(axis=1)
        curves.append((points, values))
    errors = np.array([_as_predicted(*curve, grid) for curve in curves]) - _truth(shape, grid)
    coverage = covered / np.where(published > 0, published, np.nan)
    return Measured((errors**2).mean(axis=(0, 2)), _miscalibration(shape, curves), coverage)


def quantreg(
    runs: Floats, grid: Floats, probabilities: Sequence[float], freedoms: Sequence[int]
) -> tuple[Floats, float]:
    """The curves of R's `rq`, shaped (runs, freedoms, probabilities, grid), and its CPU-seconds."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "draws"), Path(folder, "fits")
        np.r_[grid, runs.ravel()].tofile(given)
        lists = (",".join(map(str, numbers)) for numbers in (probabilities, freedoms))
        arguments = Path(__file__).with_name("quantreg.R"), given, taken, runs.shape[-1], grid.size, *lists
        done = subprocess.run(["Rscript", *map(str, arguments)], check=True, stdout=subprocess.PIPE)
        return np.fromfile(taken).reshape(len(runs), len(freedoms), -1, grid.size), float(done.stdout)


def quantreg_error(shape: Shape, runs: Floats) -> Floats:
    """By probability, the squared error of `rq` with the degrees of freedom that suit these runs best."""
    grid = grid_of(shape)
    curves, _ = quantreg(runs, grid, PROBABILITIES, FREEDOMS)
    return np.asarray(((curves - _truth(shape, grid)) ** 2).mean(axis=(0, 3)).min(axis=0))
