"""Mean integrated squared error with default settings, over that of R's KernSmooth on the same draws."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.shapes import DensityShape, RegressionShape
from streamsmooth.arrays import Floats

COUNT = 20_000
MOST_RATIO = 1.15
_POINTS = 4001


def _kernsmooth(kind: str, draws: Floats, grid: Floats) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "draws"), Path(folder, "fits")
        draws.tofile(given)
        arguments = (
            Path(__file__).with_name("kernsmooth.R"),
            kind,
            COUNT,
            grid[0],
            grid[-1],
            grid.size,
            given,
            taken,
        )
        subprocess.run(["Rscript", *map(str, arguments)], check=True)
        return np.fromfile(taken).reshape(len(draws), -1)


def _as_plotted(draw: Floats, grid: Floats) -> Floats:
    """The published targets joined by straight lines, so the automatic grid is judged too."""
    curve = curve_of(*draw)
    known, beyond = ~np.isnan(curve.band.value), 0 if curve.kind == "density" else None
    return np.interp(grid, curve.points["a"][known], curve.band.value[known], left=beyond, right=beyond)


def error_ratio(shape: RegressionShape | DensityShape, runs: int, seed: int) -> float:
    """Our mean integrated squared error over KernSmooth's."""
    random, grid = np.random.default_rng(seed), np.linspace(*shape.extent, _POINTS)
    draws = np.array([shape.draw(random, COUNT) for _ in range(runs)]).reshape(runs, -1, COUNT)
    kind, truth = (
        ("density", shape.pdf(grid)) if isinstance(shape, DensityShape) else ("regression", shape.mean(grid))
    )
    ours = np.array([_as_plotted(draw, grid) for draw in draws])
    theirs = _kernsmooth(kind, draws, grid)
    answered = np.isfinite(theirs).all(axis=1)  # dpill sometimes finds no bandwidth
    return float(((ours - truth) ** 2)[answered].sum() / ((theirs - truth) ** 2)[answered].sum())
