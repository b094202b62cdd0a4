"""Mean integrated squared error on two axes, as a ratio to that of the best fixed bandwidths.

The best pair is found with hindsight, from the true surface, and is judged at the same targets.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import optimize, stats

from benchmarks.accuracy.fitting import curve_of, targets_of
from benchmarks.accuracy.one_axis import COUNT
from benchmarks.accuracy.shapes import wave
from streamsmooth.arrays import Floats
from streamsmooth.engine.curve import Curve

MOST_RATIO = 1.3


class Surface(NamedTuple):
    """A regression on the unit square, or with `draw_x` a density whose error is taken within `extent`."""

    truth: Callable[[Floats, Floats], Floats]
    draw_x: Callable[[Generator], Floats] | None = None
    extent: tuple[float, float] = (0, 1)

    def draw(self, random: Generator) -> tuple[Floats, Floats | None]:
        if self.draw_x:
            return self.draw_x(random), None
        x = random.uniform(size=(COUNT, 2))
        return x, self.truth(*x.T) + random.normal(0, 0.3, COUNT)


def _two_modes(random: Generator) -> Floats:
    return random.normal(size=(COUNT, 2)) * [0.5, 1] + random.choice([-1, 1], (COUNT, 1)) * [1.2, 0]


SURFACES = {
    "waves": Surface(lambda a, b: np.sin(2 * np.pi * a) * np.cos(2 * np.pi * b)),
    "hill": Surface(lambda a, b: 2 * np.exp(-((a - 0.5) ** 2 + (b - 0.4) ** 2) / 0.03)),
    "wave and gentle bend": Surface(lambda a, b: wave(a) + b**2),
    "second axis irrelevant": Surface(lambda a, b: wave(a)),
    "normal density": Surface(
        lambda a, b: stats.norm.pdf(a) * stats.norm.pdf(b),
        lambda random: random.normal(size=(COUNT, 2)),
        (-4, 4),
    ),
    "bimodal density": Surface(
        lambda a, b: (stats.norm.pdf(a, -1.2, 0.5) + stats.norm.pdf(a, 1.2, 0.5)) / 2 * stats.norm.pdf(b),
        _two_modes,
        (-4, 4),
    ),
}


def _error(curve: Curve, surface: Surface) -> float:
    """Each target stands for the area that is nearest to it, within the extent."""
    a, b = targets_of(curve).T
    widths = []
    for along in map(np.unique, (a, b)):
        widths.append(np.diff(np.r_[along[0], (along[1:] + along[:-1]) / 2, along[-1]].clip(*surface.extent)))
    areas, known = np.outer(*widths).ravel(), ~np.isnan(curve.band.value)
    return float(
        np.average((curve.band.value - surface.truth(a, b))[known] ** 2, weights=areas[known]) * areas.sum()
    )


def error_ratio(surface: Surface, runs: int, seed: int) -> float:
    """The error with default settings over that of the best fixed bandwidths."""
    random = np.random.default_rng(seed)
    draws = [surface.draw(random) for _ in range(runs)]
    curves = [curve_of(*draw) for draw in draws]

    def fixed_error(logs: Floats) -> float:
        fits = (
            curve_of(*draw, bandwidth=np.exp(logs), points=targets_of(curve))
            for draw, curve in zip(draws, curves, strict=True)
        )
        return sum(_error(fit, surface) for fit in fits)

    start = np.log([list(curve.bandwidth.values()) for curve in curves]).mean(axis=0) + 0.2
    options = {"initial_simplex": start + 0.3 * np.eye(3, 2), "xatol": 0.05, "fatol": np.inf}
    best = optimize.minimize(fixed_error, start, method="Nelder-Mead", bounds=[(-5, 4)] * 2, options=options)
    return float(sum(_error(curve, surface) for curve in curves) / best.fun)
