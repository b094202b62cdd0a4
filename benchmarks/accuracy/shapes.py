"""Curves and densities whose truth is known, and ways to draw from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal, stats

from streamsmooth.arrays import Floats


class RegressionShape(NamedTuple):
    """y = mean(x) + noise, with the error integrated over `extent`."""

    mean: Callable[[Floats], Floats]
    noise: float = 0.3
    design: Any = stats.uniform()
    extent: tuple[float, float] = (0, 1)

    def draw(self, random: Generator, count: int) -> tuple[Floats, Floats]:
        x = self.design.rvs(count, random_state=random)
        return x, self.mean(x) + random.normal(0, self.noise, count)


class DensityShape(NamedTuple):
    """A mixture, as pairs of a share and a SciPy distribution."""

    parts: list[tuple[float, Any]]
    extent: tuple[float, float]

    def pdf(self, x: Floats) -> Floats:
        return np.sum([share * part.pdf(x) for share, part in self.parts], axis=0)

    def draw(self, random: Generator, count: int) -> Floats:
        counts = random.multinomial(count, [share for share, _ in self.parts])
        drawn = [part.rvs(n, random_state=random) for n, (_, part) in zip(counts, self.parts, strict=True)]
        return random.permutation(np.concatenate(drawn))


def wave(x: Floats) -> Floats:
    return np.sin(2 * np.pi * x) + x


REGRESSIONS = {
    "wave": RegressionShape(wave),
    "narrow bump": RegressionShape(lambda x: x + 2 * np.exp(-(((x - 0.5) / 0.02) ** 2) / 2)),
    "five cycles": RegressionShape(lambda x: np.sin(10 * np.pi * x), 0.5),
    "parabola": RegressionShape(lambda x: 4 * (x - 0.5) ** 2),
    "chirp": RegressionShape(lambda x: np.sqrt(x * (1 - x)) * np.sin(2.6 * np.pi / (x + 0.3)), 0.2),
    "power curve": RegressionShape(
        lambda x: 2000 / (1 + np.exp(-(x - 8.5) / 1.2)), 80, stats.weibull_min(2, scale=8), (1, 17)
    ),
    "normal x": RegressionShape(lambda x: x + 2 * np.exp(-4 * x**2), 0.4, stats.norm(), (-2.3, 2.3)),
    "lognormal x": RegressionShape(lambda x: np.sin(2 * x), 0.3, stats.lognorm(0.5), (0.3, 3.2)),
}

# The mixtures are from Marron and Wand, "Exact mean integrated squared error" (1992).
DENSITIES = {
    "normal": DensityShape([(1, stats.norm())], (-5, 5)),
    "bimodal": DensityShape([(0.5, stats.norm(-1, 2 / 3)), (0.5, stats.norm(1, 2 / 3))], (-4.5, 4.5)),
    "claw": DensityShape(
        [(0.5, stats.norm())] + [(0.1, stats.norm(k / 2 - 1, 0.1)) for k in range(5)], (-5, 5)
    ),
    "kurtotic": DensityShape([(2 / 3, stats.norm()), (1 / 3, stats.norm(0, 0.1))], (-5, 5)),
    "lognormal": DensityShape([(1, stats.lognorm(1))], (-0.5, 30)),
    "gamma": DensityShape([(1, stats.gamma(4))], (-1, 20)),
    "t(3)": DensityShape([(1, stats.t(3))], (-20, 20)),
    "far modes": DensityShape([(0.5, stats.norm()), (0.5, stats.norm(50))], (-5, 55)),
}


def autoregressive(random: Generator, correlation: float, shape: tuple[int, ...]) -> Floats:
    """Stationary standard normal series along the first axis, with this lag-1 correlation."""
    shocks = random.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(signal.lfilter([1], [1, -correlation], shocks, axis=0))
