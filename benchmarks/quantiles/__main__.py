"""Prints the tables on quantile curves, and fails if a figure is outside its limit: make bench-quantiles."""

import sys
import time
from collections.abc import Iterable
from typing import Literal

import cyclopts
import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.quantiles.measures import PROBABILITIES, draws, grid_of, measure, quantreg, quantreg_error
from benchmarks.quantiles.shapes import SHAPES
from streamsmooth import Regression

MOST_MEAN_RATIO = 0.9
MOST_RATIO = 1.6
MOST_MISCALIBRATION = 0.02
LEAST_COVERAGE = 0.9
LEAST_SPEED_RATIO = 10
_EXACT = 1e-8  # a squared error that only rounding leaves, as on an atom

Part = Literal["error", "intervals", "speed"]


def _cell(numbers: Iterable[float], digits: int = 2) -> str:
    return " / ".join("–" if np.isnan(number) else f"{number:.{digits}f}" for number in numbers)  # noqa: RUF001


def _error(runs: int, seed: int) -> list[bool]:
    print("\n| Shape | Error over `rq`'s, n = 2,000 | n = 20,000 |\n|---|---|---|")
    ratios = []
    on_atoms = []
    for name, shape in SHAPES.items():
        for count in (2000, 20_000):
            drawn = draws(shape, count, runs, seed)
            ours, theirs = measure(shape, drawn).squared_error, quantreg_error(shape, drawn)
            ratios.append(ours / np.where(theirs < _EXACT, np.nan, theirs))
            on_atoms += [f"{np.sqrt(error):.2g} at n = {count:,}" for error in ours[theirs < _EXACT]]
        print(f"| {name} | {_cell(ratios[-2])} | {_cell(ratios[-1])} |", flush=True)
    short, long = (stats.gmean(np.ravel(ratios[first::2]), nan_policy="omit") for first in (0, 1))
    print(f"| Geometric mean | {short:.2f} | {long:.2f} |")
    whole = stats.gmean(np.ravel(ratios), nan_policy="omit")
    print(f"\nOver both sizes the geometric mean is {whole:.2f}. Where `rq` is exact there is no ratio,")
    print(f"and our root mean squared error is {' and '.join(on_atoms)}.")
    return [whole <= MOST_MEAN_RATIO, np.nanmax(ratios[1::2]) <= MOST_RATIO]


def _intervals(runs: int, seed: int) -> list[bool]:
    print("\n| Shape | Coverage, n = 2,000 | n = 20,000 | Share off | Error's fall by 200,000 |")
    print("|---|---|---|---|---|")
    met = []
    for name, shape in SHAPES.items():
        # These are the counts at which the outer quantiles first get intervals.
        coverages = [measure(shape, draws(shape, count, 2 * runs, seed)).coverage for count in (2000, 20_000)]
        long, longest = (measure(shape, draws(shape, count, runs, seed)) for count in (20_000, 200_000))
        falls = long.squared_error / np.where(long.squared_error < _EXACT, np.nan, longest.squared_error)
        cells = *map(_cell, coverages), f"{100 * long.miscalibration.max():.1f} points", _cell(falls, 1)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        met += [np.nanmin(coverages) >= LEAST_COVERAGE, long.miscalibration.max() <= MOST_MISCALIBRATION]
        met.append(np.nanmin(falls) > 1)
    return met


def _speed(seed: int) -> list[bool]:
    """`rq` is given its degrees of freedom, and so does less than we do."""
    shape, probabilities = SHAPES["Latency against load"], PROBABILITIES[1:]
    drawn = draws(shape, 1_000_000, 1, seed)
    _, theirs = quantreg(drawn, grid_of(shape), probabilities, [6])
    ours = np.inf
    for _ in range(4):
        began = time.process_time()
        Regression(quantiles=probabilities).fit(*drawn[0]).estimate()
        ours = min(ours, time.process_time() - began)
    print(f"\nThree quantiles of a million rows take {1000 * ours:.0f} ms.", end=" ")
    print(f"`rq` takes {theirs:.1f} s, which is {theirs / ours:.0f} times as long.")
    return [theirs / ours >= LEAST_SPEED_RATIO]


def main(*parts: Part, runs: int = 16, seed: int = 2005) -> None:
    """Measure the named parts, or all. Each cell is for the probabilities 0.1, 0.5, 0.9 and 0.99."""
    met = []
    if "error" in parts or not parts:
        met += _error(runs, seed)
    if "intervals" in parts or not parts:
        met += _intervals(runs, seed)
    if "speed" in parts or not parts:
        met += _speed(seed)
    sys.exit(0 if all(met) else f"{met.count(False)} figures are outside their limits")


if __name__ == "__main__":
    with threadpool_limits(1):  # Idle threads of BLAS would count as CPU time.
        cyclopts.run(main)
