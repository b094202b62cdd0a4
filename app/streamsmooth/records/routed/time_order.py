"""Merging partitions by event time, while each keeps its own order."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled


@compiled
def _longest_in_order(times: Floats) -> Integers:
    """The places of a longest subsequence of times that never falls, by patience sorting. NaN is left out."""
    ends = np.empty(times.size, np.int64)  # by length less one, the place of the earliest end so far
    before = np.empty(times.size, np.int64)
    length = 0
    for place, time in enumerate(times):
        if np.isnan(time):
            continue
        low = length if length and times[ends[length - 1]] <= time else 0
        high = length
        while low < high:
            middle = (low + high) // 2
            if times[ends[middle]] <= time:
                low = middle + 1
            else:
                high = middle
        before[place] = ends[low - 1] if low else -1
        ends[low] = place
        length = max(length, low + 1)
    for rank in range(length - 1, 0, -1):
        ends[rank - 1] = before[ends[rank]]
    return ends[:length]


@compiled
def turns_of(times: Floats) -> Floats:
    """When it is the turn of each row of a partition: at its own time, as far as the others' order allows.

    Turns never fall. The most rows that are in order keep their times, and the rest go between their
    neighbours. So neither a future time nor a late row moves any other, and one with no time waits for none.

    >>> turns_of(np.array([np.nan, 1, 2, 99, 3, 4, 0, np.nan, 5])).tolist()
    [-inf, 1.0, 2.0, 3.0, 3.0, 4.0, 4.0, 4.0, 5.0]
    """
    in_order = _longest_in_order(times)
    turns = np.empty(times.size)
    turn = -np.inf
    passed = 0
    for place, time in enumerate(times):
        if passed < in_order.size:
            if time > turn:
                turn = min(time, times[in_order[passed]])
            passed += place == in_order[passed]
        turns[place] = turn
    return turns


def merged_order(turns: list[Floats]) -> Integers:
    """The order of several partitions' rows, as places in their concatenation. Ties go by partition."""
    return np.argsort(np.concatenate(turns), kind="stable")
