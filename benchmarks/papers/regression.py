"""Section 3 of Amiri and Thiam: the bias, variance and normal limit of the recursive local linear fit.

With h_t proportional to t^(-1/5), theta_j = 1 / (1 - j / 5). For n observations and the last bandwidth h,

    bias = theta_2 mu_2 h^2 m''(x) / 2        variance = theta_-1 R(K) sigma^2 / (n h f(x))

With the misprinted matrix B, whose entries are squared, neither would hold.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.accuracy.fitting import curve_of
from streamsmooth.arrays import Floats

_COUNT, _SCALE, _NOISE, _CURVATURE = 20_000, 0.7, 0.3, 8


class Limits(NamedTuple):
    bias_ratio: float
    """The simulated bias over the theorem's."""
    variance_ratio: float
    standardised: Floats
    """The errors, less the theorem's bias, over its deviation."""
    normal_p: float
    """Of the Kolmogorov-Smirnov test against the standard normal law, with nothing fitted."""


def simulate(random: Generator, runs: int) -> Limits:
    """At the bottom of a parabola, with x uniform on [0, 1] and the Epanechnikov kernel."""
    errors = np.empty(runs)
    for run in range(runs):
        x = random.uniform(size=_COUNT)
        y = _CURVATURE / 2 * (x - 0.5) ** 2 + random.normal(0, _NOISE, _COUNT)
        errors[run] = curve_of(
            x, y, window=10, bandwidth={"scale": _SCALE, "rate": 0.2}, points=[0.5]
        ).band.value[0]
    h = _SCALE * _COUNT**-0.2
    bias, variance = (5 / 3) * (1 / 5) * h**2 * _CURVATURE / 2, (5 / 6) * (3 / 5) * _NOISE**2 / (_COUNT * h)
    standardised = (errors - bias) / np.sqrt(variance)
    normal_p = stats.kstest(standardised, "norm").pvalue
    return Limits(errors.mean() / bias, errors.var(ddof=1) / variance, standardised, normal_p)
