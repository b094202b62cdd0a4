"""How often the default 95% intervals contain the truth, on average over the automatic targets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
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


def coverage(case: Case, runs: int, seed: int, **settings: Any) -> dict[str, float]:
    """Of values, first derivatives and densities."""
    random, shares = np.random.default_rng(seed), dict[str, list[float]](value=[], derivative=[], density=[])
    for _ in range(runs):
        normal = autoregressive(random, case.correlations[0], (case.count, case.axes))
        x, noise = stats.norm.cdf(normal), 0.3 * autoregressive(random, case.correlations[1], (case.count,))
        curve = curve_of(x, case.mean(x).sum(axis=1) + noise, **settings)
        at = targets_of(curve)
        inside = ((case.judged[0] <= at) & (at <= case.judged[1])).all(axis=1)
        shares["value"].append(_covered(curve.band, case.mean(at).sum(axis=1), inside))
        slopes = (case.mean(at + 1e-6) - case.mean(at - 1e-6)) / 2e-6
        for band, slope in zip(curve.derivatives.values(), slopes.T, strict=False):
            shares["derivative"].append(_covered(band, slope, inside))
        curve = curve_of(normal, **{key: value for key, value in settings.items() if key != "degree"})
        at = targets_of(curve)
        nearer = stats.chi2(case.axes).cdf((at**2).sum(axis=1))
        inside = (case.shell[0] <= nearer) & (nearer <= case.shell[1])
        shares["density"].append(_covered(curve.band, stats.norm.pdf(at).prod(axis=1), inside))
    return {quantity: float(np.mean(found)) for quantity, found in shares.items() if found}
