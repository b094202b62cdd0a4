"""Finds sentinels: numbers such as -999 that a source writes in place of a reading.

A value is one if it is repeated and does not belong with the others. Repetition alone says nothing, since
0 kW, rated power and every value of rounded data are repeated too.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.records.select.filters import as_stored

_SAMPLE = 20_000  # readings: enough to give a share to the nearest per cent, and sorted in a millisecond
_CANDIDATES = 8  # of the commonest values, beside the least and the greatest
_FEWEST_REPEATS = 3  # two far values may be equal by chance
_MEASURED = 20  # distinct values, below which a field may be a set of codes, with any gaps between them
_TAILS = (0.01, 0.99)  # the bulk lies between these quantiles, so that a few glitches do not widen it
_HEAP = 3  # times as common as the nearest value: more than rounding makes of a smooth distribution
_STEPS = 1.5  # a wider gap than this has room for a value of rounded data
# The gaps that set a value apart, in widths of the bulk.
_GAP_OF_CODE = 0.25  # a customary code needs only a clear one
_GAP_OF_ANY = 2  # wider than any in a long tail; also for a code among few values, such as prices
_GAP_AMONG_FEW = 50  # since settings and statuses may be spaced by factors of ten
_GAP_OF_ROUND = 1e6  # a round positive value is a timeout or a rating, unless it is absurd
_NINES = re.compile(r"9{2,}(\.9+)?")
# The digits of the ends of integer types, which a source may have scaled by a power of ten.
_TYPE_ENDS = {str(2**bits - less) for bits in (15, 16, 31, 32) for less in (0, 1)}


class Sentinel(NamedTuple):
    """A value that seems to stand for no reading."""

    value: float
    """As a user would write it in `missing`."""
    share: float


class Tally:
    """One field's readings in bounded memory: a random sample, and exact counts of the two extremes."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._rows = 0
        self._rate = 1.0
        self._sample = np.empty(0)
        self._extremes = {min: (math.inf, 0), max: (-math.inf, 0)}

    def add(self, readings: Floats) -> None:
        """Take in some readings, of which there is at least one."""
        self._rows += len(readings)
        for further, found in ((min, float(readings.min())), (max, float(readings.max()))):
            value, count = self._extremes[further]
            if further(found, value) == found:
                repeats = int(np.count_nonzero(readings == found))
                self._extremes[further] = found, repeats + count * (found == value)
        while self._rate * self._rows > _SAMPLE:
            self._rate /= 2
            self._sample = self._drawn(self._sample, 0.5)
        self._sample = np.r_[self._sample, self._drawn(readings, self._rate)]

    def _drawn(self, readings: Floats, rate: float) -> Floats:
        """Each reading with this probability. A stride would miss one of two streams that take turns."""
        size = self._random.binomial(len(readings), rate)
        return readings[self._random.choice(len(readings), size, replace=False, shuffle=False)]

    def sentinels(self) -> list[Sentinel]:
        """The obvious ones. The largest are judged first, and then no longer count among the others."""
        if not self._rows:
            return []
        values, counts = np.unique(self._sample, return_counts=True)
        commonest = [at for at in np.argsort(-counts)[:_CANDIDATES] if counts[at] >= _FEWEST_REPEATS]
        rows = counts / self._rate
        candidates = {values.item(at): rows.item(at) for at in commonest} | dict(self._extremes.values())
        found: list[Sentinel] = []
        for value in sorted(candidates, key=abs, reverse=True):
            others = values != value
            repeats = candidates[value]
            if (
                value
                and repeats >= _FEWEST_REPEATS
                and _stands_out(value, repeats, values[others], rows[others])
            ):
                found.append(Sentinel(_as_written(value), min(repeats / self._rows, 1)))
                values = values[others]
                rows = rows[others]
        return found


def _as_written(value: float) -> float:
    """A value without the digits that 32 bits have added to it, if `missing` matches it so."""
    short = float(f"{value:.6g}")
    return short if value in as_stored([short]) else value


def _is_customary(value: float) -> bool:
    """Whether a value is all nines, or the end of an integer type.

    >>> [_is_customary(value) for value in (-99.99, 9999, 6553.5, -32768, 9.99, 1500)]
    [True, True, True, True, False, False]
    """
    text = f"{abs(_as_written(value)):.12g}"
    return bool(_NINES.fullmatch(text)) or text.replace(".", "") in _TYPE_ENDS


def _stands_out(value: float, repeats: float, others: Floats, rows: Floats) -> bool:
    """Whether a repeated value does not belong with the other values, which are sorted, and their rows."""
    if len(others) < 2:
        return False
    low, high = others[np.searchsorted(rows.cumsum(), np.multiply(_TAILS, rows.sum()))]
    nearest = abs(others - value).argmin()
    gap = abs(others[nearest] - value)
    beyond = not low <= value <= high
    measured = len(others) >= _MEASURED
    # A few values say little of a field's range, so their size stands in for it.
    width = (measured and high - low) or max(others[-1] - others[0], abs(low), abs(high))
    heap = measured and repeats > _HEAP * max(rows[max(nearest - 1, 0) : nearest + 2])
    # A positive heap with no gap is a price, or a sensor at the end of its range.
    apart = beyond and gap > (_GAP_OF_CODE if measured else _GAP_OF_ANY) * width
    if _is_customary(value) and (apart or (value < 0 and heap)):
        return True
    if measured and value < 0 <= others[0]:
        return bool(heap or gap > _STEPS * np.median(np.diff(others[:_MEASURED])))
    is_round = value > 0 and float(f"{value:.2g}") == value
    needed = _GAP_OF_ROUND if is_round else _GAP_OF_ANY if measured else _GAP_AMONG_FEW
    return bool(beyond and gap > needed * width)
