"""Quantiles of Student's t, for a different fractional number of degrees of freedom at every target."""

import functools

import numpy as np
from scipy.special import stdtrit

from streamsmooth.core.arrays import Floats

_RECIPROCALS = np.linspace(1e-9, 1, 257)


@functools.cache
def _logs(level: float) -> Floats:
    return np.asarray(np.log(stdtrit(1 / _RECIPROCALS, (1 + level) / 2)))


def half_width(level: float, freedom: Floats) -> Floats:
    """Of an interval at this level, in standard errors, for 1 or more degrees of freedom.

    >>> half_width(0.95, np.array([1.0, 10.0])).round(2).tolist()
    [12.71, 2.23]
    """
    return np.exp(np.interp(1 / freedom, _RECIPROCALS, _logs(level)))
