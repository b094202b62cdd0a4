"""What one axis of a stream's data looks like: its range, its resolution, whether it is discrete."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import ranked
from streamsmooth.core.state.layout import Layout, header_of, held_of, summary_of
from streamsmooth.core.summary.cells import Summary, marginal
from streamsmooth.core.sums.basis import Basis
from streamsmooth.jit.decorators import compiled, inlined

_MOST_DISCRETE_VALUES = 64
_ATOMIC_DEVIATION = 3  # in gaps
_STRAY_DISTANCE = 3  # in ranges of the other observations


class Profile(NamedTuple):
    """An axis of the summary, without its strays."""

    positions: Floats
    """Ascending and distinct."""
    counts: Floats
    gap: float
    """The median distance between neighbouring positions; 0 when there is only one."""
    discrete: bool
    range: float
    total: float
    """Of the counts, with the strays."""
    deviation: float
    """The standard deviation, were the data normal with their mean absolute deviation."""
    atomic: bool
    """Whether the values are so few and far apart that they are no rounding of anything smooth."""


@inlined
def _deviation(positions: Floats, counts: Floats) -> float:
    total = mean = spread = 0.0
    for i in range(counts.size):
        total, mean = total + counts[i], mean + counts[i] * (positions[i] - positions[0])
    for i in range(counts.size):
        spread += counts[i] * abs(positions[i] - positions[0] - mean / total)
    return spread / total * math.sqrt(math.pi / 2)


@inlined
def _without_strays(positions: Floats, counts: Floats, size: int, total: float) -> tuple[int, int]:
    """Grow a range from the bulk outwards, and stop at a long gap with very few observations beyond it."""
    few = max(min(10.0, total / 20), total / 1000)
    first, last, below, above = 0, size - 1, 0.0, 0.0
    while below + counts[first] <= few:
        below, first = below + counts[first], first + 1
    while above + counts[last] <= few:
        above, last = above + counts[last], last - 1
    while True:
        limit = _STRAY_DISTANCE * (positions[last] - positions[first]) if last > first else np.inf
        left = positions[first] - positions[first - 1] if first > 0 else np.inf
        right = positions[last + 1] - positions[last] if last < size - 1 else np.inf
        if min(left, right) >= limit:
            return first, last + 1
        first, last = (first - 1, last) if left < right else (first, last + 1)


@inlined
def _profile(summary: Summary, axis: int, rows: Floats) -> Profile:
    positions, counts, _ = marginal(summary, axis, rows)
    size, total = 1, counts[0]
    for i in range(1, positions.size):
        total += counts[i]
        if positions[i] == positions[size - 1]:
            counts[size - 1] += counts[i]
        else:
            positions[size], counts[size] = positions[i], counts[i]
            size += 1
    first, stop = _without_strays(positions, counts, size, total)
    positions, counts = positions[first:stop], counts[first:stop]
    gaps = np.zeros(max(positions.size - 1, 1))
    for i in range(positions.size - 1):
        gaps[i] = positions[i + 1] - positions[i]
    gap = ranked(gaps, (gaps.size - 1) // 2)
    discrete = not summary.joined[axis] and 1 < size <= _MOST_DISCRETE_VALUES and total >= 3 * size
    deviation = _deviation(positions, counts)
    atomic = discrete and deviation < _ATOMIC_DEVIATION * gap
    return Profile(positions, counts, gap, discrete, positions[-1] - positions[0], total, deviation, atomic)


@compiled
def profiles_with(state: Floats, basis: Basis, layout: Layout, rows: Floats) -> list[Profile]:
    """Each axis of a stream's summary, if it has one, together with some further observations."""
    summary = summary_of(state, header_of(state), basis, layout)
    return [_profile(summary, axis, rows) for axis in range(basis.axes if layout.anchors else 0)]


@compiled
def profiles_of(state: Floats, basis: Basis, layout: Layout) -> list[Profile]:
    """The same for the summary alone."""
    return profiles_with(state, basis, layout, held_of(state, layout.columns, 0))
