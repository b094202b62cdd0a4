"""Mean integrated squared error with default settings, over that of R's KernSmooth on the same draws."""

import numpy as np
from scipy import signal, stats

from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.r_peers import fits_from_r
from benchmarks.accuracy.shapes import DENSITIES, REGRESSIONS, DensityShape, RegressionShape
from streamsmooth.arrays import Floats

COUNT = 20_000
MOST_RATIO = 1.15
DENSITY_COUNTS = 2000, COUNT
MOST_DENSITY_RATIO, MOST_MEAN_DENSITY_RATIO = 1.1, 0.7
MOST_MASS_ERROR = 0.01  # straight lines between the targets add or lose a little
_POINTS = 4001
_PROMINENCE = 0.01  # of the highest value: a lower bump does not show in a plot


def _kernsmooth(kind: str, draws: Floats, grid: Floats) -> Floats:
    return fits_from_r("kernsmooth.R", draws, grid, kind)


def _as_plotted(draw: Floats, grid: Floats) -> Floats:
    """The published targets joined by straight lines, so the automatic grid is judged too."""
    curve = curve_of(*draw)
    known, beyond = ~np.isnan(curve.band.value), 0 if curve.kind == "density" else None
    return np.interp(grid, curve.points["a"][known], curve.band.value[known], left=beyond, right=beyond)


def _draws(shape: RegressionShape | DensityShape, runs: int, seed: int, count: int) -> Floats:
    random = np.random.default_rng(seed)
    return np.array([shape.draw(random, count) for _ in range(runs)]).reshape(runs, -1, count)


def error_ratio(shape: RegressionShape | DensityShape, runs: int, seed: int, count: int = COUNT) -> float:
    """Our mean integrated squared error over KernSmooth's."""
    draws, grid = _draws(shape, runs, seed, count), np.linspace(*shape.extent, _POINTS)
    kind, truth = (
        ("density", shape.pdf(grid)) if isinstance(shape, DensityShape) else ("regression", shape.mean(grid))
    )
    ours = np.array([_as_plotted(draw, grid) for draw in draws])
    theirs = _kernsmooth(kind, draws, grid)
    answered = np.isfinite(theirs).all(axis=1)  # dpill sometimes finds no bandwidth
    return float(((ours - truth) ** 2)[answered].sum() / ((theirs - truth) ** 2)[answered].sum())


def modes_of(density: Floats) -> int:
    """The number of peaks that show in a plot of a density."""
    return len(signal.find_peaks(np.r_[0, density, 0], prominence=_PROMINENCE * density.max())[0])


def modes_and_masses(shape: DensityShape, runs: int, seed: int, count: int = COUNT) -> Floats:
    """By sample, our density's number of modes; and its integral plus `mass_outside`."""
    found = []
    for draw in _draws(shape, runs, seed, count):
        curve = curve_of(*draw)
        mass = np.trapezoid(curve.band.value, curve.points["a"]) + (curve.mass_outside or 0)
        found.append((modes_of(curve.band.value), mass))
    return np.array(found).T


def report_regressions(runs: int, seed: int) -> list[bool]:
    """Print the regressions' errors, and return whether each is within its limit."""
    met = []
    print("\n| Regression | Error over KernSmooth's |\n|---|---|")
    for name, shape in REGRESSIONS.items():
        ratio = error_ratio(shape, runs, seed)
        met.append(ratio <= MOST_RATIO)
        print(f"| {name} | {ratio:.2f} |", flush=True)
    return met


def report_densities(runs: int, seed: int) -> list[bool]:
    """Print the densities' errors, modes and masses. Returns whether errors and masses are within limits."""
    met = []
    for count in DENSITY_COUNTS:
        print(f"\n| Density, n = {count:,} | Error ratio | True modes | Ours | KernSmooth's | Mass |")
        print("|---" * 6 + "|")
        ratios = []
        for name, shape in DENSITIES.items():
            grid = np.linspace(*shape.extent, _POINTS)
            ratios.append(error_ratio(shape, runs, seed, count))
            modes, masses = modes_and_masses(shape, runs, seed, count)
            theirs = [modes_of(fit) for fit in _kernsmooth("density", _draws(shape, runs, seed, count), grid)]
            met += [ratios[-1] <= MOST_DENSITY_RATIO, abs(masses - 1).max() <= MOST_MASS_ERROR]
            print(
                f"| {name} | {ratios[-1]:.2f} | {modes_of(shape.pdf(grid))} | {modes.mean():.2f} |",
                f"{np.mean(theirs):.2f} | {masses.min():.3f} to {masses.max():.3f} |",
                flush=True,
            )
        met.append(stats.gmean(ratios) <= MOST_MEAN_DENSITY_RATIO)
        print(f"| Geometric mean | {stats.gmean(ratios):.2f} | | | | |")
    return met
