"""A stream's watermark: the time before which a row is late, and so no evidence of drift.

Rows that are on time are taken in rounds, and the watermark is the earliest time of the last whole round. So
it trails the stream by a round or two, whatever its pace: a little disorder is not lateness, and a future
time moves nothing unless a whole round has one.
"""

import numpy as np

from streamsmooth.core.state.header import Header
from streamsmooth.core.sums.clock import DECADE, is_refuted
from streamsmooth.jit.decorators import borrowing

MARK, STEP, EARLIEST, IN_ROUND, AGREEING, BEHIND, STARTED = range(7)
"""The header's `watermark` is an array of these, all 0 at first: the watermark; how far it last moved; the
earliest time and the number of rows in the unfinished round; the rows of whole rounds since it began or moved
by a decade; how many rows in a row were late; and the time at which the last drift started."""

_ROUND = 100  # rows, as in a chart's subgroup, within which order means nothing
_LONGEST_SILENCE = 100  # steps of the watermark: a drift is not dated by a lone time that is further ahead


@borrowing
def is_late(header: Header, time: float) -> bool:
    """Take in the time of a stream's next row, and say whether it is late. One with no time is not."""
    watermark = header["watermark"]
    if np.isnan(time):
        return False
    if watermark[AGREEING] and time < watermark[MARK]:
        watermark[BEHIND] += 1
        if not is_refuted(
            watermark[AGREEING], watermark[BEHIND], watermark[MARK], time, False, header["seen"]
        ):
            return True
        watermark[AGREEING] = watermark[IN_ROUND] = 0
    watermark[BEHIND] = 0
    watermark[EARLIEST] = min(watermark[EARLIEST], time) if watermark[IN_ROUND] else time
    watermark[IN_ROUND] += 1
    if watermark[IN_ROUND] == _ROUND:
        watermark[STEP] = watermark[EARLIEST] - watermark[MARK] if watermark[AGREEING] else 0.0
        watermark[AGREEING] = _ROUND + (watermark[AGREEING] if watermark[STEP] < DECADE else 0.0)
        watermark[MARK] = watermark[EARLIEST]
        watermark[IN_ROUND] = 0
    return False


@borrowing
def is_backfilling(header: Header) -> bool:
    """Whether more than a round of rows in a row have been late."""
    return bool(header["watermark"][BEHIND] > _ROUND)


def date_drift(header: Header, time: float, *, starting: bool) -> float:
    """The time of a drift's start or end, which the stream's latest row has raised. A start is noted.

    It is that row's time, or the earliest of its round if it is far ahead of that. Rows that are on time may
    still be a little out of order, so an end is put no earlier than its start.
    """
    watermark = header["watermark"]
    if time > watermark[EARLIEST] + _LONGEST_SILENCE * watermark[STEP]:
        time = float(watermark[EARLIEST])
    if starting:
        watermark[STARTED] = time
    return float(watermark[STARTED]) if time < watermark[STARTED] else time
