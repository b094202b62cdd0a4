"""Coverage for a y of 0 and 1, for counts, and on strongly correlated axes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import spatial, special, stats

from benchmarks.accuracy.fitting import curve_of, targets_of
from benchmarks.accuracy.shapes import autoregressive
from streamsmooth import Regression
from streamsmooth.arrays import Floats

LEAST_COVERAGE = 0.92
LEAST_VALUED = 0.99
"""The share of rows that must get a prediction, and whose nearest target must have a value."""
COUNTS = 300, 2000, 20_000
CORRELATIONS = 0.9, 0.99, 0.999, 0.9999
_BEYOND_LIMITS = 0.999999  # shown, to say where the method falls short
Rate = Callable[[Floats], Floats]

RATES: dict[str, Rate] = {
    "0.001": lambda x: 0.001 + 0 * x,
    "0.01": lambda x: 0.01 + 0 * x,
    "0.1": lambda x: 0.1 + 0 * x,
    "0.5": lambda x: 0.5 + 0 * x,
    "0.997": lambda x: 0.997 + 0 * x,
    "0.001 to 0.5, logistic": lambda x: 0.001 + 0.5 * special.expit(14 * (x - 0.65)),
    "0.01 to 0.09, a wave": lambda x: 0.05 + 0.04 * np.sin(7 * x),
    "0.002, then a ramp": lambda x: 0.002 + np.maximum(x - 0.7, 0),
}
_VARIANTS: dict[str, dict[str, Any]] = {
    "Dependent": {"memory": 0.9},
    "Given bandwidth": {"bandwidth": 0.1, "points": np.linspace(0, 1, 41).tolist()},
    "Half-life of 500": {"half_life": 500},
    "Two axes": {"axes": 2},
}


class Held(NamedTuple):
    """How the intervals did, on average over the targets inside the data. A null one counts as a miss."""

    value: float
    slope: float
    width: float
    """The mean width of the values' intervals."""


def proportions(
    rate: Rate, count: int, runs: int, seed: int, *, axes: int = 1, memory: float = 0, **settings: Any
) -> Held:
    """For a y of 0 and 1 whose rate follows the first axis. With `memory`, x and the outcomes are AR(1)."""
    random = np.random.default_rng(seed)
    found = []
    for _ in range(runs):
        x = stats.norm.cdf(autoregressive(random, memory, (count, axes)))
        y = stats.norm.cdf(autoregressive(random, memory, (count,))) < rate(x[:, 0])
        found.append(_held(rate, x, y.astype(float), settings))
    return Held(*np.mean(found, axis=0))


def counts(rate: Rate, count: int, runs: int, seed: int) -> Held:
    """For Poisson counts with this mean."""
    random = np.random.default_rng(seed)
    samples = random.random((runs, count, 1))
    return Held(*np.mean([_held(rate, x, 1.0 * random.poisson(rate(x[:, 0])), {}) for x in samples], axis=0))


def _held(rate: Rate, x: Floats, y: Floats, settings: dict[str, Any]) -> Held:
    curve = curve_of(x, y, **settings)
    at = targets_of(curve)
    inside = ((at >= 0) & (at <= 1)).all(axis=1)
    along = at[:, 0]
    slope = (rate(along + 1e-6) - rate(along - 1e-6)) / 2e-6
    value_held, slope_held = (
        ((band.lower <= truth) & (truth <= band.upper))[inside].mean()
        for band, truth in ((curve.band, rate(along)), (curve.derivatives["a"], slope))
    )
    return Held(value_held, slope_held, np.nanmean((curve.band.upper - curve.band.lower)[inside]))


class OnRidge(NamedTuple):
    """Shares of the rows, each judged at its nearest target; and the error of `predict` at the rows."""

    valued: float
    held: float
    """A null interval counts as a miss."""
    predicted: float
    error: float
    """The root mean square, where the noise has a deviation of 0.3."""


def _surface(x: Floats) -> Floats:
    return np.asarray(np.cos(1.5 * x[:, 0]) + np.tanh(x[:, 1]))


def correlated(correlation: float, count: int, runs: int, seed: int, step: float = 0) -> OnRidge:
    """For two normal axes with this correlation, whose readings are rounded to `step` if it is given."""
    random = np.random.default_rng(seed)
    found = []
    for _ in range(runs):
        x = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], count)
        x = np.round(x / step) * step if step else x
        x = x * [1, 0.7] + [0, 0.2]  # so that the ridge is no diagonal of the grid
        model = Regression().fit(x, _surface(x) + random.normal(0, 0.3, count))
        curve = model.estimate()
        at = np.column_stack(list(curve.points.values()))
        nearest = spatial.KDTree(at).query(x)[1]
        held = (curve.lower <= _surface(at)) & (_surface(at) <= curve.upper)
        errors = model.predict(x) - _surface(x)
        shares = np.isfinite(curve.value)[nearest].mean(), held[nearest].mean(), np.isfinite(errors).mean()
        found.append([*shares, np.sqrt(np.nanmean(errors**2))])
    return OnRidge(*np.mean(found, axis=0))


def report_proportions(runs: int, seed: int) -> list[bool]:
    """Print the table for a y of 0 and 1, and return whether each coverage of a value is within its limit."""
    met = []
    print("\n| Proportion |", *(f"n = {count:,} |" for count in COUNTS), *(f"{name} |" for name in _VARIANTS))
    print("|---" * (1 + len(COUNTS) + len(_VARIANTS)) + "|")
    for name, rate in RATES.items():
        found = [proportions(rate, count, runs, seed) for count in COUNTS]
        for options in _VARIANTS.values():  # two axes have eight times the targets, so fewer runs do
            found.append(proportions(rate, 2000, max(runs // options.get("axes", 1), 1), seed, **options))
        dependent = found[len(COUNTS)]  # shown without a limit, to say where the intervals fall short
        met += [held.value >= LEAST_COVERAGE for held in found if held is not dependent]
        print(f"| {name} |", *(f"{held.value:.3f} |" for held in found), flush=True)
    return met


def report_correlated(runs: int, seed: int) -> list[bool]:
    """Print the table for correlated axes, and return whether each row is within its limits."""
    met = []
    print(
        "\n| Correlation | n | Readings | With a value | Coverage | Predicted | Error |\n" + "|---" * 7 + "|"
    )
    for correlation in (*CORRELATIONS, _BEYOND_LIMITS):
        for count, step in ((2000, 0), (20_000, 0), (20_000, 0.1)):
            found = correlated(correlation, count, runs, seed, step)
            if correlation in CORRELATIONS:
                valued = min(found.valued, found.predicted)
                met.append(valued >= LEAST_VALUED and found.held >= LEAST_COVERAGE)
            cells = correlation, f"{count:,}", "rounded" if step else "exact", *(f"{f:.3f}" for f in found)
            print("|", *(f"{cell} |" for cell in cells), flush=True)
    return met
