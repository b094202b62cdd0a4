"""A stream's clock in event time: the latest time that it has reason to believe.

A step of many half-lives all but erases a stream, so it must be borne out by the rows that follow. Should a
few absurd times bear each other out, the clock returns once they are outnumbered.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import compiled, inlined

NOW, LEAP, LEAPS, BELIEVERS, DOUBTERS = range(5)
"""A clock is an array of these: its time; the time of the last row far ahead of it, and how many in a row
were; how many rows have agreed with it since it last leapt, and how many in a row have been far behind."""
_FAR = 10  # half-lives
_WITNESSES = 2
_BEYOND_DOUBT = 1000  # rows


@inlined
def _leap(clock: Floats, time: float, following: Floats, far: float) -> None:
    """Move to a time far ahead, or as far as an earlier such row went, if enough rows agree."""
    witnesses = 0
    for later in following:
        witnesses += later > time - far
    clock[LEAPS] += 1
    if witnesses == _WITNESSES:
        clock[NOW], clock[BELIEVERS] = time, 0
    elif clock[LEAPS] > _WITNESSES:
        clock[NOW], clock[BELIEVERS] = max(clock[NOW], min(time, clock[LEAP])), 0
    clock[LEAP] = time


@compiled
def advance(clock: Floats, times: Floats, half_life: float) -> Floats:
    """Move a clock past some rows, and return the time that each counts as having: at most the clock's."""
    dated, far = np.empty(times.size), _FAR * half_life
    for i, time in enumerate(times):
        if clock[NOW] == -np.inf and not np.isnan(time):
            clock[NOW] = time
        if time > clock[NOW] + far:
            _leap(clock, time, times[i + 1 : i + 1 + _WITNESSES], far)
        if time < clock[NOW] - far:
            clock[LEAPS], clock[DOUBTERS] = 0, clock[DOUBTERS] + 1
            if clock[BELIEVERS] < _BEYOND_DOUBT and clock[DOUBTERS] > 2 * clock[BELIEVERS] + _WITNESSES:
                clock[NOW], clock[BELIEVERS], clock[DOUBTERS] = time, 0, 0
        elif time <= clock[NOW] + far:
            clock[NOW], clock[BELIEVERS] = max(clock[NOW], time), clock[BELIEVERS] + 1
            clock[LEAPS] = clock[DOUBTERS] = 0
        dated[i] = time if time <= clock[NOW] else clock[NOW]
    for i in range(dated.size):
        dated[i] = min(dated[i], clock[NOW])
    return dated
