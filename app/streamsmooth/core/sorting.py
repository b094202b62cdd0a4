"""Sorting, ranking and searching, without branches that depend on the data.

Numba's own `argsort` and `partition` would add 10 s of compiling to a first run. On 500 values they take
1.1 and 3.9 times as long as these.
"""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import borrowing, compiled


@compiled
def ascending(values: Floats) -> Integers:
    """The indices that sort the values, stably, by merging runs of doubling length."""
    size = values.size
    width = 1
    order = np.empty(size, np.uint64)
    earlier = np.empty(size, np.uint64)
    for i in range(size):
        order[i] = i
    while width < size:
        for start in range(0, size - width, 2 * width):
            left = 0
            right = start + width
            stop = min(start + 2 * width, size)
            if values[order[np.uint64(right)]] < values[order[np.uint64(right - 1)]]:
                for i in range(width):
                    earlier[i] = order[np.uint64(start + i)]
                while left < width and right < stop:
                    one = earlier[np.uint64(left)]
                    other = order[np.uint64(right)]
                    later = values[other] < values[one]
                    order[np.uint64(left + right - width)] = other if later else one
                    left = left + 1 - later
                    right += later
                for i in range(left, width):
                    order[np.uint64(i + right - width)] = earlier[i]
        width *= 2
    return order.view(np.int64)


@compiled
def order_statistic(values: Floats, rank: int) -> float:
    """The value that would have the index `rank`, were the values sorted. It is Hoare's selection."""
    pool = values.copy()
    size = values.size
    while size > 1:
        pivot = pool[size * 3 >> 3]  # off centre, since the middle of a symmetric hump is its extreme
        below = 0
        above = 0
        for i in range(size):
            below += pool[i] < pivot
            above += pool[i] > pivot
        if below <= rank < size - above:
            return float(pivot)
        sign = 1.0 if rank < below else -1.0  # which side of the pivot to keep
        if rank >= below:
            rank -= size - above
        kept = 0
        for i in range(size):
            pool[np.uint64(kept)] = value = pool[i]
            kept += sign * value < sign * pivot
        size = kept
    return float(pool[0])


@borrowing
def count_before(ordered: Floats, x: float, ties: bool) -> int:
    """How many of some ascending numbers are less than x, or with `ties` no greater, by bisection."""
    before = 0
    remaining = ordered.size
    while remaining:
        half = max(remaining >> 1, 1)
        probe = ordered[np.uint64(before + half - 1)]
        before += half * (probe <= x if ties else probe < x)
        remaining -= half
    return before
