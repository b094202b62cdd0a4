"""Quantiles of Student's t, for a different fractional number of degrees of freedom at every target.

SciPy's `stdtrit` would add 67 µs to every event of 128 targets, and its import a fifth to a small `fit`.
"""

import functools
import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import portable
from streamsmooth.jit.indices import index_from

# The table is even in 1 / freedom, in which the log of a quantile is all but straight.
_LEAST = 1 / 1000  # beyond 1,000 degrees of freedom the quantile is the normal one to three digits
_STEPS = 64
_RECIPROCALS = np.linspace(_LEAST, 1, _STEPS + 1)
_ANGLES = np.pi / 2 * np.linspace(0, 1, 1501)[1:] ** 3  # dense near 0, which is the far tail


@functools.cache
def student_table(level: float) -> Floats:
    """The logs of the quantiles at `_RECIPROCALS` of the degrees of freedom.

    With t = sqrt(freedom) / tan(angle), the density of the angle is sin(angle) ** (freedom - 1).
    """
    middles = (np.r_[0, _ANGLES[:-1]] + _ANGLES) / 2
    tails = np.cumsum(
        np.sin(middles) ** (1 / _RECIPROCALS[:, None] - 1) * np.diff(_ANGLES, prepend=0), axis=1
    )
    angles = [np.interp((1 - level) * tail[-1], tail, _ANGLES) for tail in tails]
    return np.asarray(-np.log(np.sqrt(_RECIPROCALS) * np.tan(angles)))


@portable
def standard_errors(table: Floats, freedom: float) -> float:
    """How many standard errors make half an interval. Less than one degree of freedom counts as one.

    >>> [round(standard_errors(student_table(0.95), freedom), 2) for freedom in (1.0, 10.0)]
    [12.71, 2.23]
    """
    at = max((1 / freedom if freedom > 1 else 1.0) - _LEAST, 0.0) * (_STEPS / (1 - _LEAST))
    step = index_from(at, _STEPS)
    return math.exp(table[step] + (at - step) * (table[step + 1] - table[step]))
