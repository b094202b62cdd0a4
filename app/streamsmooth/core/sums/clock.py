"""A stream's clock in event time: the latest time that it has reason to believe.

A step of many half-lives all but erases a stream, so it must be borne out by the rows that follow. Older
times are late data and leave the clock alone, unless it rests on so few rows that those were the absurd ones.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import compiled, inlined

NOW, LEFT, AHEAD, AGREEING, BEHIND = range(5)
"""A clock is an array of these: its time; the time from which it leapt forward to there, or infinity; how
many rows in a row were far ahead of it; how many have agreed with it; and how many in a row were far behind.
"""
DAY = 86_400_000
"""In milliseconds. A sender's clock or time zone may be ahead by less."""
DECADE = 10 * 365.25 * DAY
"""In milliseconds. Silences and backfills are seldom so long, and a wrong unit or a sentinel seldom less."""

_FAR = 10  # half-lives: a longer step would erase all but a thousandth of the stream
_WITNESSES = 2  # further rows that must bear out such a step, so that two absurd times are not enough
_LOOK_AHEAD = 100  # rows of the same window that may speak against a step: all of a default one
# The agreeing rows after which a clock is beyond doubt, and older times are late data. A glitch is a few
# rows. It may be a burst if the older times go on from where the clock was, and a long one if a decade off.
_FEW = 20
_BURST = 200
_LONG_BURST = 1000


@inlined
def is_refuted(
    agreeing: float, behind: float, doubted: float, time: float, resumed: bool, arrival: float
) -> bool:
    """Whether a time that `agreeing` rows gave was absurd, now that `behind` in a row are much earlier.

    `time` is the last of those, and `resumed` says that they go on from where the stream was before.
    `arrival` is when they came, or 0 if unknown. No number of rows proves a time that is yet to come.
    """
    beyond_doubt = _LONG_BURST if doubted - time > DECADE else _BURST if resumed else _FEW
    yet_to_come = arrival > 0 and time <= arrival + DAY < doubted
    return (agreeing < beyond_doubt or yet_to_come) and behind > 2 * agreeing + _WITNESSES


@inlined
def _is_borne_out(clock: Floats, time: float, following: Floats, far: float) -> bool:
    """Whether enough rows agree with a time far ahead: those just before it, and most of those after it."""
    needed = min(_FEW, clock[AGREEING] + _WITNESSES) if time > clock[NOW] + DECADE else _WITNESSES
    witnesses = 0
    against = 0
    for later in following:
        witnesses += later > time - far
        against += later <= time - far
    return bool(witnesses >= against and clock[AHEAD] + witnesses >= needed)


@inlined
def _reset(clock: Floats, time: float) -> None:
    """Set a clock to a time that no row has agreed with yet."""
    clock[LEFT] = clock[NOW] if -np.inf < clock[NOW] < time else np.inf
    clock[NOW] = time
    clock[AGREEING] = 0


@compiled
def advance(clock: Floats, times: Floats, half_life: float, arrival: float) -> Floats:
    """Move a clock past some rows, and return the time that each counts as having: at most the clock's."""
    dated = np.empty(times.size)
    far = _FAR * half_life
    for i, time in enumerate(times):
        if clock[NOW] == -np.inf and not np.isnan(time):
            _reset(clock, time)
        if time > clock[NOW] + far:
            if _is_borne_out(clock, time, times[i + 1 : i + 1 + _LOOK_AHEAD], far):
                _reset(clock, time)
            else:
                clock[AHEAD] += 1
        elif time < clock[NOW] - far:
            clock[AHEAD] = 0
            clock[BEHIND] += 1
            resumed = time >= clock[LEFT] - far
            if is_refuted(clock[AGREEING], clock[BEHIND], clock[NOW], time, resumed, arrival):
                _reset(clock, time)
        if clock[NOW] - far <= time <= clock[NOW] + far:
            clock[NOW] = max(clock[NOW], time)
            clock[AGREEING] += 1
            clock[AHEAD] = clock[BEHIND] = 0
        dated[i] = time if time <= clock[NOW] else clock[NOW]
    for i in range(dated.size):
        dated[i] = min(dated[i], clock[NOW])
    return dated
