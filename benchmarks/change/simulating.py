"""Seeded streams, and the rows at which the engine raises alerts on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.accuracy.fitting import fitted
from benchmarks.accuracy.shapes import autoregressive, wave
from streamsmooth.arrays import Floats
from streamsmooth.engine.alerts import Alert, Drift

NOISE = 0.3


class Simulated(NamedTuple):
    x: Floats
    y: Floats


def stationary(
    random: Generator, count: int, correlation: float = 0, heavy: bool = False, varying: bool = False
) -> Simulated:
    """The errors are Gaussian or t(3), with this correlation. Their spread may vary fivefold with x."""
    x, errors = random.uniform(size=count), autoregressive(random, correlation, (count,))
    if heavy:
        errors = stats.t(3).ppf(stats.norm.cdf(errors))
    return Simulated(x, wave(x) + NOISE * errors * ((0.2 + 0.8 * x) if varying else 1))


def alerts(x: Floats, y: Floats | None, **settings: Any) -> list[Alert]:
    return fitted(x, y, **settings).take_alerts()


def drift_starts(x: Floats, y: Floats | None, **settings: Any) -> list[int]:
    """The rows at which a drift starts."""
    found = alerts(x, y, **{"drift": True} | settings)
    return [alert.row for alert in found if isinstance(alert, Drift) and alert.state == "started"]


def flagged_share(
    runs: int, count: int, seed: int, correlation: float, heavy: bool, density: bool = False, **settings: Any
) -> float:
    """Of all observations, at a nominal 0.001. The density is that of the errors."""
    random, flagged = np.random.default_rng(seed), 0
    for _ in range(runs):
        x, y = stationary(random, count, correlation, heavy, varying=not density)
        flagged += len(
            alerts(*((y - wave(x), None) if density else (x, y)), **{"anomalies": 0.001} | settings)
        )
    return flagged / (runs * count)
