"""Texts matched against patterns as strptime has them, many at a time. Names are English in any locale."""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, pointer
from streamsmooth.records.time.text import (
    DAY,
    midnight,
    read_clock,
    read_digits,
    read_fraction,
    read_half_day,
    read_zone,
    three_letters,
    time_of_day,
)
from streamsmooth.records.wire.batches import PADDING, Bytes

# %@ is any time of day and zone, or none. No date that is only digits starts with its day or month.
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y")
UNAMBIGUOUS = (*(f"{date}%@" for date in _DATES), "%Y%#%@", "%Y-%m")

_MOST_BYTES = 200
_PERCENT, _SPACE, _TAB, _LOWER_A, _LOWER_Z = b"% \taz"
_YEAR, _SHORT_YEAR, _MONTH, _DAY, _ORDINAL, _MONTH_NAME, _WEEKDAY, _MONTH_AND_DAY = b"Yymdjba#"
_HOUR, _HALF_HOUR, _HALF, _MINUTE, _SECOND, _FRACTION, _ZONE, _CLOCK = b"HIpMSfz@"
_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH_LETTERS = np.array([int.from_bytes(name, "little") for name in _MONTHS])
_SAME = {"%B": "%b", "%A": "%a", "%Z": "%z"}


def program_of(patterns: tuple[str, ...]) -> Bytes:
    """Patterns as `match_times` takes them: each ends with a zero byte, and so does the list."""
    pieces = "\0".join(patterns).split("%%")
    for long, short in _SAME.items():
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
    at, month = start, 0
    while _LOWER_A <= text[at] | 0x20 <= _LOWER_Z:
        at += 1
    for number in range(12):
        if three_letters(text, start) == _MONTH_LETTERS[number]:
            month = number + 1
    return at if at >= start + 3 else -1, month


@inlined
def _read_directive(text: Pointer, at: int, letter: int) -> tuple[int, float]:
    if letter == _CLOCK:
        return read_clock(text, at)
    if letter == _FRACTION:
        return read_fraction(text, at)
    if letter in (_MONTH_NAME, _WEEKDAY):
        at, number = _read_name(text, at)
    elif letter == _ZONE:
        at, number = read_zone(text, at)
    elif letter == _HALF:
        at, number = read_half_day(text, at)
    elif letter in (_YEAR, _MONTH_AND_DAY):
        at, number = read_digits(text, at, 4, 4)
    else:
        at, number = read_digits(text, at, 1 + (letter == _SHORT_YEAR), 2 + (letter == _ORDINAL))
    return at, float(number)


@inlined
def _match(text: Pointer, pattern: Pointer, step: int) -> float:
    """The time that a whole text spells by the pattern at `step`, or NaN."""
    at, year, month, day, ordinal, hour, minute, second, shift = (
        _skip_blanks(text, 0),
        0,
        1,
        1,
        1,
        0,
        0,
        0,
        0.0,
    )
    while pattern[step] and at >= 0:
        mark, step = pattern[step], step + 1
        if mark == _SPACE:
            at = _skip_blanks(text, at)
            continue
        if mark != _PERCENT or pattern[step] == _PERCENT:
            at, step = at + 1 if text[at] == mark else -1, step + (mark == _PERCENT)
            continue
        letter, step = pattern[step], step + 1
        at, found = _read_directive(text, at, letter)
        if letter in (_CLOCK, _FRACTION, _ZONE):
            shift += -found if letter == _ZONE else found
            continue
        number = int(found)
        if letter in (_YEAR, _SHORT_YEAR):
            year = number if letter == _YEAR else number + (2000 if number < 69 else 1900)
        elif letter == _MONTH_AND_DAY:
            month, day = divmod(number, 100)
        elif letter == _HALF_HOUR:
            hour += number % 12 if 1 <= number <= 12 else 99
        month = number if letter in (_MONTH, _MONTH_NAME) else month
        day, ordinal = number if letter == _DAY else day, number if letter == _ORDINAL else ordinal
        hour += number if letter in (_HOUR, _HALF) else 0
        minute, second = number if letter == _MINUTE else minute, number if letter == _SECOND else second
    if at < 0 or text[_skip_blanks(text, at)]:
        return math.nan
    date = midnight(year, month, day) + (ordinal - 1) * DAY
    if ordinal != 1 and not (ordinal > 1 and date <= midnight(year, 12, 31)):
        return math.nan
    return date + (time_of_day(hour, minute, second) + shift)


@compiled
def match_times(data: Bytes, starts: Integers, sizes: Integers, program: Bytes, times: Floats) -> None:
    """Each time is spelt by a column of `starts` and `sizes`: one text, or several joined by spaces."""
    joined = np.zeros(len(starts) * (_MOST_BYTES + 1) + PADDING, np.uint8)
    source, text, patterns = pointer(data), pointer(joined), pointer(program)
    for row in range(len(times)):
        at, fits = 0, True
        for part in range(len(starts)):
            start, size = starts[part, row], sizes[part, row]
            fits &= 0 < size <= _MOST_BYTES
            for place in range(min(size, _MOST_BYTES)):
                text[at + place] = source[start + place]
            at += min(size, _MOST_BYTES) + 1
            text[at - 1] = _SPACE
        joined[at - 1] = 0
        time, step = math.nan, 0
        while fits and patterns[step]:
            time = _match(text, patterns, step)
            if not math.isnan(time):
                break
            while patterns[step]:
                step += 1
            step += 1
        times[row] = time
