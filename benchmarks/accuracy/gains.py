"""What a bandwidth for each target gains over `bandwidth = "global"`, and what a longer stream gains."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.accuracy.fitting import engine_for, one_stream
from benchmarks.accuracy.mgcv import SHAPES, grid_of, joined, our_fit, truth_of
from benchmarks.accuracy.shapes import RegressionShape, autoregressive
from streamsmooth.arrays import Floats

MOST_RATIO = 1.1
LONG_COUNTS = 100_000, 1_000_000, 10_000_000
LONG_SHAPES = "wave", "narrow bump", "power curve"


class Arrival(NamedTuple):
    """How many rows come, and in what order."""

    count: int
    correlations: tuple[float, float] = (0.0, 0.0)
    """Of x and of the errors, at lag 1."""
    ascending: bool = False

    def draw(self, random: Generator, shape: RegressionShape) -> tuple[Floats, Floats]:
        x = shape.design.ppf(stats.norm.cdf(autoregressive(random, self.correlations[0], (self.count,))))
        x = np.sort(x) if self.ascending else x
        return x, shape.mean(x) + shape.noise * autoregressive(random, self.correlations[1], x.shape)


ARRIVALS = {
    "Dependent, n = 2,000": Arrival(2000, (0.95, 0.9)),
    "Dependent, n = 20,000": Arrival(20_000, (0.95, 0.9)),
    "Sorted, n = 2,000": Arrival(2000, ascending=True),
    "Sorted, n = 20,000": Arrival(20_000, ascending=True),
    "n = 100": Arrival(100),
    "n = 500": Arrival(500),
}


def error_ratios(shape: RegressionShape, arrival: Arrival, runs: int, seed: int) -> Floats:
    """For values and slopes, the default's squared error over that of one bandwidth, on the same draws."""
    random, grid, truth = np.random.default_rng(seed), grid_of(shape), truth_of(shape)
    errors = np.zeros((2, 2))
    for _ in range(runs):
        x, y = arrival.draw(random, shape)
        for row, bandwidth in enumerate(("auto", "global")):
            errors[row] += ((our_fit(x, y, grid, bandwidth=bandwidth) - truth) ** 2).mean(axis=1)
    return np.asarray(errors[0] / errors[1])


def long_errors(shape: RegressionShape, runs: int, seed: int) -> Floats:
    """The mean squared errors of values and slopes, as streams pass each of the `LONG_COUNTS`."""
    random, grid, truth = np.random.default_rng(seed), grid_of(shape), truth_of(shape)
    errors = np.zeros((len(LONG_COUNTS), 2))
    for _ in range(runs):
        engine = engine_for()
        for row, (start, stop) in enumerate(itertools.pairwise((0, *LONG_COUNTS))):
            for _ in range(start, stop, LONG_COUNTS[0]):
                engine.fold(one_stream(*shape.draw(random, LONG_COUNTS[0])))
            errors[row] += ((joined(engine.curve("all"), grid) - truth) ** 2).mean(axis=1)
    return errors / runs


def report_global(runs: int, seed: int) -> list[bool]:
    """Print the errors over those of one bandwidth, and return whether each is within its limit."""
    met: list[bool] = []
    print("\n| Shape |", *(f"{name} |" for name in ARRIVALS))
    print("|---" * (1 + len(ARRIVALS)) + "|")
    for name, shape in SHAPES.items():
        found = [error_ratios(shape, arrival, runs, seed) for arrival in ARRIVALS.values()]
        met.extend(ratio <= MOST_RATIO for pair in found for ratio in pair)
        print(f"| {name} |", *(f"{value:.2f} / {slope:.2f} |" for value, slope in found), flush=True)
    return met


def report_long(runs: int, seed: int) -> list[bool]:
    """Print the errors of long streams, and return whether each is less than the one before."""
    met: list[bool] = []
    print("\n| Shape |", *(f"n = {count:,} |" for count in LONG_COUNTS))
    print("|---" * (1 + len(LONG_COUNTS)) + "|")
    for name in LONG_SHAPES:
        errors = long_errors(SHAPES[name], runs, seed)
        met.extend((errors[1:] < errors[:-1]).ravel())
        print(f"| {name} |", *(f"{value:.1e} / {slope:.1e} |" for value, slope in errors), flush=True)
    return met
