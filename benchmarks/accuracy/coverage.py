"""How often the default 95% intervals contain the truth, on average over the automatic targets."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.accuracy.fitting import curve_of, targets_of
from benchmarks.accuracy.shapes import REGRESSIONS, autoregressive, wave
from streamsmooth.arrays import Flags, Floats
from streamsmooth.engine.curve import Band

LIMITS = 0.92, 0.98
INDEPENDENT, DEPENDENT = (0.0, 0.0), (0.95, 0.9)


class Case(NamedTuple):
    """The regression has x uniform on the unit cube and sums `mean` over the axes. The density is normal."""

    axes: int
    count: int
    correlations: tuple[float, float]
    """Of x and of the errors, at lag 1."""
    mean: Callable[[Floats], Floats] = wave
    judged: tuple[float, float] = (0, 1)
    """The regression's targets that count, on every axis."""
    shell: tuple[float, float] = (0, 0.95)
    """The density's targets that count, by the share of its mass that lies nearer the centre."""


HARD = {
    "AR(0.99) x and errors, n = 2,000": Case(1, 2000, (0.99, 0.99)),
    "The same, in the density's outer 5%": Case(1, 2000, (0.99, 0.99), shell=(0.95, 0.999)),
    "On a narrow bump, n = 2,000": Case(1, 2000, INDEPENDENT, REGRESSIONS["narrow bump"].mean, (0.44, 0.56)),
    "n = 200": Case(1, 200, INDEPENDENT),
    "n = 200, dependent": Case(1, 200, DEPENDENT),
    "Three axes, n = 20,000, dependent": Case(3, 20_000, DEPENDENT),
    "Four axes, n = 20,000": Case(4, 20_000, INDEPENDENT),
}


def _covered(band: Band, truth: Floats, judged: Flags) -> float:
    """A null interval counts as a miss."""
    return float(((band.lower <= truth) & (truth <= band.upper))[judged].mean())


class Trial(NamedTuple):
    """One sample's band for the value, a first derivative or the density."""

    quantity: str
    band: Band
    truth: Floats
    judged: Flags


def trials(case: Case, runs: int, seed: int, **settings: Any) -> Iterator[Trial]:
    """The bands of so many samples of a case."""
    random = np.random.default_rng(seed)
    for _ in range(runs):
        normal = autoregressive(random, case.correlations[0], (case.count, case.axes))
        x, noise = stats.norm.cdf(normal), 0.3 * autoregressive(random, case.correlations[1], (case.count,))
        curve = curve_of(x, case.mean(x).sum(axis=1) + noise, **settings)
        at = targets_of(curve)
        inside = ((case.judged[0] <= at) & (at <= case.judged[1])).all(axis=1)
        yield Trial("value", curve.band, case.mean(at).sum(axis=1), inside)
        slopes = (case.mean(at + 1e-6) - case.mean(at - 1e-6)) / 2e-6
        for band, slope in zip(curve.derivatives.values(), slopes.T, strict=False):
            yield Trial("derivative", band, slope, inside)
        curve = curve_of(normal, **{key: value for key, value in settings.items() if key != "degree"})
        at = targets_of(curve)
        nearer = stats.chi2.cdf((at**2).sum(axis=1), case.axes)
        inside = (case.shell[0] <= nearer) & (nearer <= case.shell[1])
        yield Trial("density", curve.band, stats.norm.pdf(at).prod(axis=1), inside)


def coverage(case: Case, runs: int, seed: int, **settings: Any) -> dict[str, float]:
    """Of values, first derivatives and densities."""
    shares = dict[str, list[float]](value=[], derivative=[], density=[])
    for quantity, band, truth, judged in trials(case, runs, seed, **settings):
        shares[quantity].append(_covered(band, truth, judged))
    return {quantity: float(np.mean(found)) for quantity, found in shares.items() if found}


def _sweeps(random: Generator, count: int, sweeps: int = 1) -> Floats:
    return np.sort(random.random((sweeps, count // sweeps))).ravel()


ORDERS: dict[str, Callable[[Generator, int], Floats]] = {
    "ascending": lambda _, count: np.linspace(0, 1, count),
    "descending": lambda random, count: 1 - _sweeps(random, count),
    "uneven": lambda random, count: np.sort(random.beta(1.5, 1, count)),
    "two sweeps": lambda random, count: _sweeps(random, count, 2),
    "four sweeps": lambda random, count: _sweeps(random, count, 4),
    "backfill": lambda random, count: np.r_[_sweeps(random, count * 4 // 5), random.random(count // 5)],
}
"""Ways in which x on the unit interval can arrive."""
SWEPT_SHAPES = "five cycles", "parabola", "chirp"
_YEAR_IN_EPOCH_MS = 1.7e12, 3.15e10
_REMEMBERED = 4  # half-lives, within which targets are judged


class Sweep(NamedTuple):
    """A regression on one axis whose x arrives in order. Runs take the `SWEPT_SHAPES` in turn."""

    order: str
    count: int
    settings: Mapping[str, Any] = {}
    correlation: float = 0.0
    """Of the errors, at lag 1."""
    axis: tuple[float, float] = (0, 1)
    """Where x starts, and its length."""


SWEEPS = {
    "Ascending, n = 600": Sweep("ascending", 600),
    "Ascending, n = 5,000": Sweep("ascending", 5000),
    "Ascending, n = 50,000": Sweep("ascending", 50_000),
    "Ascending, n = 200,000": Sweep("ascending", 200_000),
    "Descending, n = 600": Sweep("descending", 600),
    "Descending, n = 50,000": Sweep("descending", 50_000),
    "Uneven x": Sweep("uneven", 5000),
    "Time in epoch milliseconds": Sweep("ascending", 5000, axis=_YEAR_IN_EPOCH_MS),
    "The same, with a half-life of 500": Sweep("ascending", 5000, {"half_life": 500}, axis=_YEAR_IN_EPOCH_MS),
    "A given bandwidth": Sweep("descending", 5000, {"bandwidth": 0.015}),
    "A given bandwidth and targets": Sweep(
        "ascending", 5000, {"bandwidth": 0.015, "points": np.linspace(0, 1, 51).tolist()}
    ),
    "Two sweeps": Sweep("two sweeps", 5000),
    "Four sweeps": Sweep("four sweeps", 5000),
    "A sorted backfill, then a fifth shuffled": Sweep("backfill", 5000),
}
HARD_SWEEPS = {
    "AR(0.5) errors, n = 600": Sweep("ascending", 600, correlation=0.5),
    "AR(0.5) errors, n = 5,000": Sweep("ascending", 5000, correlation=0.5),
    "AR(0.9) errors, n = 600": Sweep("ascending", 600, correlation=0.9),
    "AR(0.9) errors, n = 5,000": Sweep("ascending", 5000, correlation=0.9),
    "AR(0.9) errors, n = 50,000": Sweep("ascending", 50_000, correlation=0.9),
}


def sweep_coverage(sweep: Sweep, runs: int, seed: int) -> dict[str, float]:
    """Of values and first derivatives, at the targets among the observations that are remembered."""
    random = np.random.default_rng(seed)
    shares = dict[str, list[float]](value=[], derivative=[])
    start, length = sweep.axis
    for run in range(runs):
        shape = REGRESSIONS[SWEPT_SHAPES[run % len(SWEPT_SHAPES)]]
        x = ORDERS[sweep.order](random, sweep.count)
        y = shape.mean(x) + shape.noise * autoregressive(random, sweep.correlation, x.shape)
        curve = curve_of(start + length * x, y, **sweep.settings)
        remembered = x[-_REMEMBERED * sweep.settings.get("half_life", x.size) :]
        at = (targets_of(curve)[:, 0] - start) / length
        inside = (remembered.min() < at) & (at < remembered.max())
        at = np.where(inside, at, 0.5)  # a shape need not be defined beyond the data
        slope = (shape.mean(at + 1e-9) - shape.mean(at - 1e-9)) / 2e-9 / length
        shares["value"].append(_covered(curve.band, shape.mean(at), inside))
        shares["derivative"].append(_covered(next(iter(curve.derivatives.values())), slope, inside))
    return {quantity: float(np.mean(found)) for quantity, found in shares.items()}
