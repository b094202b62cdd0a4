"""Matches texts against strptime's patterns, many at a time. Names are English in any locale.

A time takes about 120 ns here and 7,800 ns in `datetime.strptime`, where it would cost far more than the
rest of its record. `pyarrow.compute.strptime` is as quick as this, but cannot read `%f`.
"""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, pointer
from streamsmooth.records.time.text import (
    DAY,
    midnight,
    read_digits,
    read_fraction,
    read_half_day,
    read_time_and_zone,
    read_zone,
    three_letters,
    time_of_day,
)
from streamsmooth.records.wire.batches import PADDING, Bytes

# Two directives are ours: %@ is any time of day and zone, or none, and %# is a month and day in four digits.
# No date that is only digits starts with its day or month.
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y")
UNAMBIGUOUS = (*(f"{date}%@" for date in _DATES), "%Y%#%@", "%Y-%m")

# Of a time's text: twice the longest `time_format`.
_MOST_BYTES = 200
_PERCENT, _SPACE, _TAB, _LOWER_A, _LOWER_Z = b"% \taz"
_YEAR, _SHORT_YEAR, _MONTH, _DAY, _ORDINAL, _MONTH_NAME, _WEEKDAY, _MONTH_AND_DAY = b"Yymdjba#"
_HOUR, _HOUR_OF_12, _AM_PM, _MINUTE, _SECOND, _FRACTION, _ZONE, _TIME_OF_DAY = b"HIpMSfz@"
_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
# As in POSIX, a year of two digits is from 1969 to 2068.
_FIRST_SHORT_YEAR = 69
# Added for a %I outside 1 to 12, so that `time_of_day` refuses it.
_NO_SUCH_HOUR = 99
_MONTH_LETTERS = np.array([int.from_bytes(name, "little") for name in _MONTHS])
# Directives that are read alike: a name may be long or short, and a zone a name or an offset.
_SYNONYMS = {"%B": "%b", "%A": "%a", "%Z": "%z"}


def program_of(patterns: tuple[str, ...]) -> Bytes:
    """Patterns as `match_times` takes them: each ends with a zero byte, and so does the list."""
    pieces = "\0".join(patterns).split("%%")
    for long, short in _SYNONYMS.items():
        pieces = [piece.replace(long, short) for piece in pieces]
    return np.array([*"%%".join(pieces).encode(), 0, 0], np.uint8)


@inlined
def _skip_blanks(text: Pointer, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at


@inlined
def _read_name(text: Pointer, start: int) -> tuple[int, int]:
    """Pass a word, and say which month it names, or 0."""
    at = start
    month = 0
    while _LOWER_A <= text[at] | 0x20 <= _LOWER_Z:
        at += 1
    for number in range(12):
        if three_letters(text, start) == _MONTH_LETTERS[number]:
            month = number + 1
    return at if at >= start + 3 else -1, month


@inlined
def _read_directive(text: Pointer, at: int, letter: int) -> tuple[int, float]:
    """Read what one directive stands for; return the place after it, or -1, and its value."""
    if letter == _TIME_OF_DAY:
        return read_time_and_zone(text, at)
    if letter == _FRACTION:
        return read_fraction(text, at)
    if letter in (_MONTH_NAME, _WEEKDAY):
        at, number = _read_name(text, at)
    elif letter == _ZONE:
        at, number = read_zone(text, at)
    elif letter == _AM_PM:
        at, number = read_half_day(text, at)
    elif letter in (_YEAR, _MONTH_AND_DAY):
        at, number = read_digits(text, at, 4, 4)
    else:
        at, number = read_digits(text, at, 1 + (letter == _SHORT_YEAR), 2 + (letter == _ORDINAL))
    return at, float(number)


@inlined
def _date_with(
    year: int, month: int, day: int, ordinal: int, letter: int, number: int
) -> tuple[int, int, int, int]:
    """A date's parts, with the number that a directive read if it is one of them."""
    if letter == _YEAR:
        year = number
    elif letter == _SHORT_YEAR:
        year = number + (2000 if number < _FIRST_SHORT_YEAR else 1900)
    elif letter in (_MONTH, _MONTH_NAME):
        month = number
    elif letter == _DAY:
        day = number
    elif letter == _MONTH_AND_DAY:
        month, day = divmod(number, 100)
    elif letter == _ORDINAL:
        ordinal = number
    return year, month, day, ordinal


@inlined
def _time_with(hour: int, minute: int, second: int, letter: int, number: int) -> tuple[int, int, int]:
    """A time of day's parts, with the number that a directive read if it is one of them."""
    if letter in (_HOUR, _AM_PM):
        hour += number
    elif letter == _HOUR_OF_12:
        hour += number % 12 if 1 <= number <= 12 else _NO_SUCH_HOUR
    elif letter == _MINUTE:
        minute = number
    elif letter == _SECOND:
        second = number
    return hour, minute, second


@inlined
def _match(text: Pointer, pattern: Pointer, step: int) -> float:
    """The time that a whole text spells by the pattern at `step`, or NaN."""
    at = _skip_blanks(text, 0)
    year, month, day, ordinal = 0, 1, 1, 1
    hour, minute, second = 0, 0, 0
    shift = 0.0
    while pattern[step] and at >= 0:
        mark = pattern[step]
        step += 1
        if mark == _SPACE:
            at = _skip_blanks(text, at)
            continue
        if mark != _PERCENT or pattern[step] == _PERCENT:
            at = at + 1 if text[at] == mark else -1
            step += mark == _PERCENT
            continue
        letter = pattern[step]
        step += 1
        at, found = _read_directive(text, at, letter)
        if letter in (_TIME_OF_DAY, _FRACTION, _ZONE):
            shift += -found if letter == _ZONE else found
            continue
        year, month, day, ordinal = _date_with(year, month, day, ordinal, letter, int(found))
        hour, minute, second = _time_with(hour, minute, second, letter, int(found))
    if at < 0 or text[_skip_blanks(text, at)]:
        return math.nan
    date = midnight(year, month, day) + (ordinal - 1) * DAY
    if ordinal != 1 and not (ordinal > 1 and date <= midnight(year, 12, 31)):
        return math.nan
    return date + (time_of_day(hour, minute, second) + shift)


@compiled
def match_times(data: Bytes, starts: Integers, sizes: Integers, program: Bytes, times: Floats) -> None:
    """Fill `times` by the first pattern that fits. A column of `starts` has texts to join by spaces."""
    joined = np.zeros(len(starts) * (_MOST_BYTES + 1) + PADDING, np.uint8)
    source = pointer(data)
    text = pointer(joined)
    patterns = pointer(program)
    for row in range(len(times)):
        at = 0
        fits = True
        for part in range(len(starts)):
            start = starts[part, row]
            size = sizes[part, row]
            fits &= 0 < size <= _MOST_BYTES
            for place in range(min(size, _MOST_BYTES)):
                text[at + place] = source[start + place]
            at += min(size, _MOST_BYTES) + 1
            text[at - 1] = _SPACE
        joined[at - 1] = 0
        time = math.nan
        step = 0
        while fits and patterns[step]:
            time = _match(text, patterns, step)
            if not math.isnan(time):
                break
            while patterns[step]:
                step += 1
            step += 1
        times[row] = time
