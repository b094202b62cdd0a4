"""What one axis of a stream's data looks like: its range, its resolution, whether it is discrete."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import order_statistic
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import summary_of
from streamsmooth.core.summary.cells import Summary, marginal
from streamsmooth.jit.decorators import compiled, inlined

_MOST_DISCRETE_VALUES = 64  # half of the default grid: more values are as good as continuous
_DISCRETE_REPEATS = 3  # on average, or else the values are merely few
_ATOMIC_DEVIATION = 3  # in gaps: a smooth density that is rounded so coarsely has no shape left
# Strays are a few observations far from the rest. They get no targets.
_STRAY_DISTANCE = 3  # in ranges of the other observations
_FEW = 10.0  # observations at one end, but within these shares of all:
_LEAST_FEW_IN, _MOST_FEW_IN = 1000, 20


class Profile(NamedTuple):
    """An axis of the summary, without its strays."""

    positions: Floats
    """Ascending and distinct."""
    counts: Floats
    gap: float
    """The median distance between neighbouring positions; 0 when there is only one."""
    discrete: bool
    """Whether the axis has a few much-repeated values."""
    range: float
    total: float
    """The sum of the counts, with the strays."""
    deviation: float
    """The standard deviation, were the data normal with their mean absolute deviation."""
    atomic: bool
    """Whether the values are so few and far apart that they are no rounding of anything smooth."""


@inlined
def _deviation(positions: Floats, counts: Floats) -> float:
    """The standard deviation of a normal distribution that has the data's mean absolute deviation."""
    total = mean = spread = 0.0
    for i in range(counts.size):
        total += counts[i]
        mean += counts[i] * (positions[i] - positions[0])
    for i in range(counts.size):
        spread += counts[i] * abs(positions[i] - positions[0] - mean / total)
    return spread / total * math.sqrt(math.pi / 2)


@inlined
def _without_strays(positions: Floats, counts: Floats, size: int, total: float) -> tuple[int, int]:
    """The first position that is no stray, and the one after the last.

    The range grows from the bulk outwards, and stops at a long gap with very few observations beyond it.
    """
    few = max(min(_FEW, total / _MOST_FEW_IN), total / _LEAST_FEW_IN)
    first = 0
    last = size - 1
    below = 0.0
    above = 0.0
    while below + counts[first] <= few:
        below += counts[first]
        first += 1
    while above + counts[last] <= few:
        above += counts[last]
        last -= 1
    while True:
        limit = _STRAY_DISTANCE * (positions[last] - positions[first]) if last > first else np.inf
        left = positions[first] - positions[first - 1] if first > 0 else np.inf
        right = positions[last + 1] - positions[last] if last < size - 1 else np.inf
        if min(left, right) >= limit:
            return first, last + 1
        if left < right:
            first -= 1
        else:
            last += 1


@inlined
def _profile(summary: Summary, axis: int, rows: Floats) -> Profile:
    """One axis of a summary, together with some further observations."""
    positions, counts, _ = marginal(summary, axis, rows)
    size = 1
    total = counts[0]
    for i in range(1, positions.size):
        total += counts[i]
        if positions[i] == positions[size - 1]:
            counts[size - 1] += counts[i]
        else:
            positions[size] = positions[i]
            counts[size] = counts[i]
            size += 1
    first, stop = _without_strays(positions, counts, size, total)
    positions = positions[first:stop]
    counts = counts[first:stop]
    gaps = np.zeros(max(positions.size - 1, 1))
    for i in range(positions.size - 1):
        gaps[i] = positions[i + 1] - positions[i]
    gap = order_statistic(gaps, (gaps.size - 1) // 2)
    discrete = (
        not summary.merged[axis] and 1 < size <= _MOST_DISCRETE_VALUES and total >= _DISCRETE_REPEATS * size
    )
    deviation = _deviation(positions, counts)
    atomic = discrete and deviation < _ATOMIC_DEVIATION * gap
    return Profile(positions, counts, gap, discrete, positions[-1] - positions[0], total, deviation, atomic)


@compiled
def profiles_with(state: Floats, rules: Rules, rows: Floats) -> list[Profile]:
    """Each axis of a stream's summary, if it has one, together with some further observations."""
    summary = summary_of(state, rules)
    return [_profile(summary, axis, rows) for axis in range(rules.axes if rules.summarised else 0)]


@compiled
def profiles_of(state: Floats, rules: Rules) -> list[Profile]:
    """Each axis of a stream's summary, if it has one."""
    return profiles_with(state, rules, np.empty((0, rules.columns)))
