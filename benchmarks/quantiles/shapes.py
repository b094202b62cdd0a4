"""Simulated distributions of y given x, each with its true quantiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, stats

from streamsmooth.arrays import Floats


class Shape(NamedTuple):
    """y is `quantile(x, u)` for a uniform u, so the truth is known at every probability."""

    x: Any
    """A frozen SciPy distribution."""
    quantile: Callable[[Floats, Any], Floats]
    x_memory: float = 0.0
    noise_memory: float = 0.0
    """With `x_memory`, the lag-1 correlations of the normal series behind x and u."""

    def draw(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        x = self.x.ppf(_uniform_series(count, self.x_memory, random))
        return x, self.quantile(x, _uniform_series(count, self.noise_memory, random))


def _uniform_series(count: int, memory: float, random: np.random.Generator) -> Floats:
    shocks = random.normal(0, np.sqrt(1 - memory**2), count)
    shocks[0] = random.normal()
    return np.asarray(stats.norm.cdf(signal.lfilter([1], [1, -memory], shocks)))


def _beyond(u: Any, share: float) -> Any:
    """The ranks above a share, stretched to fill 0 to 1."""
    return np.clip((u - share) / (1 - share), 1e-12, 1)


def _power_with_downtime(wind: Floats, u: Any) -> Floats:
    mean = 1500 / (1 + np.exp((8.5 - wind) / 1.3))
    return np.where(u < 0.2, 0.0, mean * np.exp(0.08 * stats.norm.ppf(_beyond(u, 0.2))))


def _with_sentinels(x: Floats, u: Any) -> Floats:
    """Three in a hundred are -9999, and two in a thousand a timeout."""
    ordinary = 20 + 5 * np.cos(2 * x) + (1 + x / 3) * stats.norm.ppf(_beyond(u, 0.03))
    return np.where(u < 0.03, -9999, np.where(u > 0.998, 30_000, ordinary))


SHAPES = {
    "Power curve, 20% zeros": Shape(stats.weibull_min(2, scale=8), _power_with_downtime),
    "Latency against load": Shape(
        stats.beta(2, 2), lambda x, u: 10 / (1.15 - x) * np.exp((0.3 + 0.3 * x) * stats.norm.ppf(u))
    ),
    "Wave, t(2) noise": Shape(stats.uniform(0, 7), lambda x, u: np.sin(1.5 * x) + 0.3 * stats.t.ppf(u, 2)),
    "Steep, little noise": Shape(
        stats.uniform(0, 4), lambda x, u: 300 * x + 20 * np.sin(2 * x) + stats.norm.ppf(u)
    ),
    "Dependent": Shape(
        stats.norm(),
        lambda x, u: 2 * np.tanh(1.5 * x) + 0.5 * stats.norm.ppf(u),
        x_memory=0.95,
        noise_memory=0.9,
    ),
    "Sentinels": Shape(stats.uniform(0, 5), _with_sentinels),
}
