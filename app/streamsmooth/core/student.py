"""Quantiles of Student's t, for a different fractional number of degrees of freedom at every target."""

import functools

import numpy as np

from streamsmooth.core.arrays import Floats

_RECIPROCALS = np.linspace(1 / 1000, 1, 65)
_ANGLES = np.pi / 2 * np.linspace(0, 1, 1501)[1:] ** 3


@functools.cache
def _logs(level: float) -> Floats:
    """With t = sqrt(freedom) / tan(angle), the density of the angle is sin(angle) ** (freedom - 1).

    SciPy has these quantiles, but importing it would take longer than all the rest of a small `fit`.
    """
    middles = (np.r_[0, _ANGLES[:-1]] + _ANGLES) / 2
    tails = np.cumsum(
        np.sin(middles) ** (1 / _RECIPROCALS[:, None] - 1) * np.diff(_ANGLES, prepend=0), axis=1
    )
    angles = [np.interp((1 - level) * tail[-1], tail, _ANGLES) for tail in tails]
    return np.asarray(-np.log(np.sqrt(_RECIPROCALS) * np.tan(angles)))


def half_width(level: float, freedom: Floats) -> Floats:
    """Of an interval at this level, in standard errors, for 1 or more degrees of freedom.

    >>> half_width(0.95, np.array([1.0, 10.0])).round(2).tolist()
    [12.71, 2.23]
    """
    return np.exp(np.interp(1 / freedom, _RECIPROCALS, _logs(level)))
