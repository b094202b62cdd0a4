"""What it costs to give two values of an axis one anchor, and which values are the same but for rounding.

Distance alone would hand every anchor to a burst of far values, and leave the bulk in one cell. So far from
the core of the data distances count in proportion, and no cell may take more than a few times its share.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import borrowing, inlined

# In multiples of an even share of the observations. Normal data give their fullest cells 1.7.
FULLEST_JOINED = 3.0
"""Joining makes no fuller cell. So wherever the data are, they have at least a third of their due."""
FULL = 4.5
"""A fuller cell takes no more values but its own, and those near it start cells of their own."""

CORE_TAIL = 0.05
"""The share of the observations that the core leaves out at each end. Far values that are more are data."""

_FEW_ULPS = 1e-15  # of a value: what one operation or two leave
_CANCELLED = 1e-12  # of a value, or of 1: what a difference such as 100.3 - 100 leaves
_NEGLIGIBLE = 1e-9  # of the core's width, so that data in small units are not taken for such leftovers
_NOTHING = 1e-100  # a distance whose square would underflow


@inlined
def central_range(positions: Floats, counts: Floats, tail: float) -> tuple[float, float]:
    """The range of some ascending positions without a share at each end, or of all if that is one value."""
    total = 0.0
    for count in counts:
        total += count
    low = positions[0]
    high = positions[-1]
    passed = 0.0
    for i in range(counts.size):
        if passed <= tail * total:
            low = positions[i]
        if passed < (1 - tail) * total:
            high = positions[i]
        passed += counts[i]
    return (positions[0], positions[-1]) if are_tied(low, high, 0.0) else (low, high)


@borrowing
def are_tied(left: float, right: float, core_width: float) -> bool:
    """Whether two values differ only by rounding, as 0.3 and 0.1 + 0.2 do."""
    size = abs(left)
    leftover = min(_CANCELLED * max(size, 1.0), _NEGLIGIBLE * core_width)
    return abs(right - left) <= _FEW_ULPS * size + leftover + _NOTHING


@borrowing
def plain_cost(distance: float, count: float, power: float) -> float:
    """The cost of joining so many observations, this far apart, in the core: count * distance ** power."""
    return count * (distance * distance if power == 2 else distance if power == 1 else np.sqrt(distance))


@borrowing
def joining_cost(one: float, other: float, count: float, power: float, core: tuple[float, float]) -> float:
    """The cost of joining two values that have so many observations. It is 0 for ties, and only for them."""
    low, high = core
    if are_tied(one, other, high - low):
        return 0.0
    remoteness = max(low - max(one, other), min(one, other) - high)
    discount = (high - low) / remoteness if 0 < high - low < remoteness else 1.0
    return plain_cost(max(abs(other - one) * discount, _NOTHING), count, power)
