"""Seeded streams, and the alerts that the engine raises on them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from benchmarks.accuracy.fitting import fitted
from benchmarks.accuracy.shapes import autoregressive, wave
from streamsmooth.arrays import Floats
from streamsmooth.engine.alerts import Alert, Drift

NOISE = 0.3


def _student(normal: Floats) -> Floats:
    """t(3) by a table of its quantiles, since computing each would take most of a benchmark's time."""
    knots = np.linspace(-6, 6, 2401)
    return np.asarray(np.interp(normal, knots, special.stdtrit(3, special.ndtr(knots))))


LAWS: dict[str, Callable[[Floats], Floats]] = {
    "Gaussian": lambda normal: normal,
    "Exponential": lambda normal: -special.log_ndtr(-normal) - 1,
    "t(3)": _student,
}
"""Each turns standard normal values into errors with the mean 0: plain, skewed and heavy-tailed."""


class Noise(NamedTuple):
    law: str = "Gaussian"
    correlation: float = 0
    """At lag 1, of the normal values that the errors are made from."""

    def __str__(self) -> str:
        return self.law + (f", AR({self.correlation})" if self.correlation else "")


INDEPENDENT, DEPENDENT = Noise(), Noise(correlation=0.9)
NOISES = [Noise(law, correlation) for law in LAWS for correlation in (0, 0.9)]


class Simulated(NamedTuple):
    x: Floats
    y: Floats


def stationary(random: Generator, count: int, noise: Noise = INDEPENDENT, varying: bool = False) -> Simulated:
    """A wave with errors, whose spread may vary fivefold with x."""
    x = random.uniform(size=count)
    errors = LAWS[noise.law](autoregressive(random, noise.correlation, (count,)))
    return Simulated(x, wave(x) + NOISE * errors * ((0.2 + 0.8 * x) if varying else 1))


def power_at(wind: Floats) -> Floats:
    """The curve of a turbine that gives nothing below 3 m/s, and 1,500 kW from 12."""
    return np.asarray(1500 * ((wind.clip(3, 12) ** 3 - 3**3) / (12**3 - 3**3)))


def alerts(x: Floats, y: Floats | None, **settings: Any) -> list[Alert]:
    return fitted(x, y, **settings).take_alerts()


def drifts_among(found: Iterable[Alert]) -> list[Drift]:
    return [alert for alert in found if isinstance(alert, Drift)]


def drifts(x: Floats, y: Floats | None, **settings: Any) -> list[Drift]:
    return drifts_among(alerts(x, y, **{"drift": True} | settings))


def drift_starts(x: Floats, y: Floats | None, **settings: Any) -> list[int]:
    """The rows at which a drift starts, or changes again."""
    return [drift.row for drift in drifts(x, y, **settings) if drift.state == "started"]


def flagged_share(runs: int, count: int, seed: int, noise: Noise, density: bool = False) -> float:
    """Of all observations, at a nominal 0.001. The density is that of the errors."""
    random, flagged = np.random.default_rng(seed), 0
    for _ in range(runs):
        x, y = stationary(random, count, noise, varying=not density)
        flagged += len(alerts(*((y - wave(x), None) if density else (x, y)), anomalies=0.001))
    return flagged / (runs * count)
