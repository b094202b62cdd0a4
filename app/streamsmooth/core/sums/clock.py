"""A stream's clock in event time: the latest time that it has reason to believe.

A step of many half-lives all but erases a stream, so it must be borne out by the rows that follow. Should a
few absurd times bear each other out, the clock returns once they are outnumbered.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import compiled, inlined

NOW, LAST_AHEAD, AHEAD, AGREEING, BEHIND = range(5)
"""A clock is an array of these: its time; the time of the last row far ahead of it, and how many in a row
were; how many rows have agreed with it since it last leapt, and how many in a row have been far behind."""
_FAR = 10  # half-lives: a longer step would erase all but a thousandth of the stream
_WITNESSES = 2  # further rows that must bear out such a step, so that two absurd times are not enough
_BEYOND_DOUBT = 1000  # agreeing rows, after which older times are late data and no sign of a wrong clock


@inlined
def _leap(clock: Floats, time: float, following: Floats, far: float) -> None:
    """Move to a time far ahead, or as far as an earlier such row went, if enough rows agree."""
    witnesses = 0
    for later in following:
        witnesses += later > time - far
    clock[AHEAD] += 1
    if witnesses == _WITNESSES:
        clock[NOW] = time
        clock[AGREEING] = 0
    elif clock[AHEAD] > _WITNESSES:
        clock[NOW] = max(clock[NOW], min(time, clock[LAST_AHEAD]))
        clock[AGREEING] = 0
    clock[LAST_AHEAD] = time


@compiled
def advance(clock: Floats, times: Floats, half_life: float) -> Floats:
    """Move a clock past some rows, and return the time that each counts as having: at most the clock's."""
    dated = np.empty(times.size)
    far = _FAR * half_life
    for i, time in enumerate(times):
        if clock[NOW] == -np.inf and not np.isnan(time):
            clock[NOW] = time
        if time > clock[NOW] + far:
            _leap(clock, time, times[i + 1 : i + 1 + _WITNESSES], far)
        if time < clock[NOW] - far:
            clock[AHEAD], clock[BEHIND] = 0, clock[BEHIND] + 1
            if clock[AGREEING] < _BEYOND_DOUBT and clock[BEHIND] > 2 * clock[AGREEING] + _WITNESSES:
                clock[NOW] = time
                clock[AGREEING] = 0
                clock[BEHIND] = 0
        elif time <= clock[NOW] + far:
            clock[NOW], clock[AGREEING] = max(clock[NOW], time), clock[AGREEING] + 1
            clock[AHEAD] = clock[BEHIND] = 0
        dated[i] = time if time <= clock[NOW] else clock[NOW]
    for i in range(dated.size):
        dated[i] = min(dated[i], clock[NOW])
    return dated
