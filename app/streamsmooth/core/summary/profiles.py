"""What one axis of a stream's data looks like: its range, its resolution, whether it is discrete."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import ascending, order_statistic
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import summary_of
from streamsmooth.core.summary.cells import Summary, marginal
from streamsmooth.core.summary.joining import are_tied
from streamsmooth.jit.decorators import compiled, inlined

_MOST_DISCRETE_VALUES = 64  # half of the default grid: more values are as good as continuous
_DISCRETE_REPEATS = 3  # on average, or else the values are merely few
_ATOMIC_DEVIATION = 3  # in gaps: a smooth density that is rounded so coarsely has no shape left
# Strays lie far from the rest, and are either few or too scattered for a curve. They get no targets.
_STRAY_DISTANCE = 3  # in ranges of the other observations
_FEW = 10.0  # observations at one end, which is too few to fit
_FEW_IN = 1000  # or one in so many, which no plot would show
_MOST_STRAYS_IN = 20  # more than one in so many are a part of the data


class Profile(NamedTuple):
    """An axis of the summary, without its strays."""

    positions: Floats
    """Ascending and distinct."""
    counts: Floats
    gap: float
    """The usual distance between neighbouring positions; 0 when there is only one."""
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
def _bulk(positions: Floats, counts: Floats, few: float) -> tuple[int, int]:
    """The bulk's first position, and the one after its last.

    It grows from the middle outwards, and stops at a long gap with at most `few` observations beyond it.
    """
    first = 0
    last = positions.size - 1
    below = above = 0.0
    while below + counts[first] <= few:
        below += counts[first]
        first += 1
    while above + counts[last] <= few:
        above += counts[last]
        last -= 1
    while True:
        limit = _STRAY_DISTANCE * (positions[last] - positions[first]) if last > first else np.inf
        left = positions[first] - positions[first - 1] if first > 0 else np.inf
        right = positions[last + 1] - positions[last] if last < positions.size - 1 else np.inf
        if min(left, right) >= limit:
            return first, last + 1
        if left < right:
            first -= 1
        else:
            last += 1


@inlined
def _are_scattered(positions: Floats, distance: float) -> bool:
    """Whether most of some positions are further than this from the next."""
    lonely = 0
    for i in range(positions.size - 1):
        lonely += positions[i + 1] - positions[i] > distance
    return 2 * lonely > positions.size


@inlined
def _without_strays(positions: Floats, counts: Floats, total: float) -> tuple[int, int]:
    """The first position that is no stray, and the one after the last."""
    most = total / _MOST_STRAYS_IN
    first, stop = _bulk(positions, counts, max(min(_FEW, most), total / _FEW_IN))
    inner_first, inner_stop = _bulk(positions, counts, most)
    inner_range = positions[inner_stop - 1] - positions[inner_first]
    if _are_scattered(positions[:inner_first], inner_range):
        first = inner_first
    if _are_scattered(positions[inner_stop:], inner_range):
        stop = inner_stop
    return first, stop


@inlined
def _usual_gap(positions: Floats, counts: Floats) -> float:
    """The median distance between neighbours, but no more than twice that within the densest third."""
    gaps = np.zeros(max(positions.size - 1, 1))
    for i in range(positions.size - 1):
        gaps[i] = positions[i + 1] - positions[i]
    median = order_statistic(gaps, (gaps.size - 1) // 2)
    remaining = finer = 0.0
    for i in range(positions.size - 1):
        remaining += min(counts[i], counts[i + 1]) / 3  # the lesser, so that one heap does not decide
        finer += min(counts[i], counts[i + 1]) * (2 * gaps[i] < median)
    if finer > remaining:
        for i in ascending(gaps):
            remaining -= min(counts[i], counts[i + 1])
            if remaining <= 0:
                return float(2 * gaps[i])
    return median


@inlined
def _profile(summary: Summary, axis: int, rows: Floats) -> Profile:
    """One axis of a summary, together with some further observations."""
    positions, counts, _ = marginal(summary, axis, rows)
    core_width = summary.cores[1, axis] - summary.cores[0, axis]
    size = 1
    total = counts[0]
    for i in range(1, positions.size):
        total += counts[i]
        if are_tied(positions[size - 1], positions[i], core_width):
            counts[size - 1] += counts[i]
        else:
            positions[size] = positions[i]
            counts[size] = counts[i]
            size += 1
    first, stop = _without_strays(positions[:size], counts[:size], total)
    positions = positions[first:stop]
    counts = counts[first:stop]
    gap = _usual_gap(positions, counts)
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
