"""Reads the parts of dates and times from text, in compiled code.

Each reader returns the place after what it read, or -1, and the value. Text ends with zero bytes, which
stop them all. Times are milliseconds since the epoch.
"""

import math

import numpy as np

from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.instructions import Pointer, load_word

DAY = 86_400_000  # milliseconds
_ZERO, _PLUS, _MINUS, _COLON, _POINT, _COMMA, _SPACE, _LOWER_T, _LOWER_Z = b"0+-:., tz"
_LOWER_A, _LOWER_P, _LOWER_M = b"apm"
_UTC, _GMT = (int.from_bytes(name, "little") for name in (b"utc", b"gmt"))
# The days before each month, in a year that is not a leap year.
_DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_DAYS_TO_EPOCH = 719_162  # from 1 January of year 1


@inlined
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@inlined
def three_letters(text: Pointer, at: int) -> int:
    """Three bytes as a number, with letters in lower case."""
    letters: int = load_word(text, at) & 0xFFFFFF | 0x202020
    return letters


@inlined
def read_digits(text: Pointer, at: int, fewest: int, most: int) -> tuple[int, int]:
    """A number of `fewest` to `most` digits. An `at` of -1 is passed on, so that reads can be chained."""
    count = 0
    number = 0
    while at >= 0 and count < most and is_digit(text[at + count]):
        number = 10 * number + text[at + count] - _ZERO
        count += 1
    return at + count if count >= fewest else -1, number


@inlined
def read_fraction(text: Pointer, start: int) -> tuple[int, float]:
    """The digits after a second's point, as milliseconds."""
    at, nanoseconds = read_digits(text, start, 1, 9)
    if at >= 0:
        for _ in range(9 - (at - start)):
            nanoseconds *= 10
    while at >= 0 and is_digit(text[at]):
        at += 1
    return at, nanoseconds / 1e6


@inlined
def read_zone(text: Pointer, at: int) -> tuple[int, int]:
    """Z, UTC, GMT, +01, +0100 or +01:00, as milliseconds ahead of UTC."""
    if text[at] | 0x20 == _LOWER_Z:
        return at + 1, 0
    if three_letters(text, at) == _UTC or three_letters(text, at) == _GMT:
        return at + 3, 0
    sign = text[at]
    minutes = 0
    if sign != _PLUS and sign != _MINUS:
        return -1, 0
    at, hours = read_digits(text, at + 1, 2, 2)
    if at >= 0 and (text[at] == _COLON or is_digit(text[at])):
        at, minutes = read_digits(text, at + (text[at] == _COLON), 2, 2)
    ahead = (60 * hours + minutes) * 60_000
    return at if hours < 24 and minutes < 60 else -1, -ahead if sign == _MINUS else ahead


@inlined
def read_half_day(text: Pointer, at: int) -> tuple[int, int]:
    """AM or PM, as 0 or 12 hours."""
    letter = text[at] | 0x20
    found = (letter in (_LOWER_A, _LOWER_P)) and text[at + 1] | 0x20 == _LOWER_M
    return at + 2 if found else -1, 12 * (letter == _LOWER_P)


@inlined
def midnight(year: int, month: int, day: int) -> float:
    """When a day begins, or NaN if the calendar has no such day."""
    if year < 1 or not 1 <= month <= 12:
        return math.nan
    leap = (year & 3 == 0) and (year % 100 != 0 or year % 400 == 0)
    if not 1 <= day <= _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2):
        return math.nan
    past = year - 1
    days = 365 * past + past // 4 - past // 100 + past // 400 + _DAYS_BEFORE[month - 1] + (leap and month > 2)
    return float((days + day - 1 - _DAYS_TO_EPOCH) * DAY)


@inlined
def time_of_day(hour: int, minute: int, second: int) -> float:
    """Milliseconds from midnight, or NaN. ISO 8601 allows a leap second, and 24:00 for the day's end."""
    valid = minute < 60 and second <= 60 and (hour < 24 or (hour == 24 and minute + second == 0))
    return ((60 * hour + minute) * 60 + second) * 1000.0 if valid else math.nan


@inlined
def read_time_and_zone(text: Pointer, start: int) -> tuple[int, float]:
    """Whatever time and zone follow a date, as milliseconds from that date's midnight in UTC."""
    if text[start] != _SPACE and text[start] | 0x20 != _LOWER_T:
        return start, 0.0
    at, hour = read_digits(text, start + 1, 1, 2)
    minute = 0
    second = 0
    fraction = 0.0
    ahead = 0
    if at >= 0 and (text[at] == _COLON or is_digit(text[at])):
        colon = text[at] == _COLON
        at, minute = read_digits(text, at + colon, 2, 2)
        if at >= 0 and (text[at] == _COLON if colon else is_digit(text[at])):
            at, second = read_digits(text, at + colon, 2, 2)
            if at >= 0 and (text[at] == _POINT or text[at] == _COMMA):
                at, fraction = read_fraction(text, at + 1)
    if at < 0:
        return -1, 0.0
    after, half = read_half_day(text, at + (text[at] == _SPACE))
    if after >= 0 and hour <= 12:
        at = after
        hour = hour % 12 + half
    after, offset = read_zone(text, at + (text[at] == _SPACE))
    if after >= 0:
        at = after
        ahead = offset
    return at, time_of_day(hour, minute, second) - ahead + fraction


@inlined
def read_iso(text: Pointer, at: int) -> tuple[int, float]:
    """An ISO 8601 time that starts like 2024-07-31. Its value is NaN if there is no such moment."""
    if text[at + 4] != _MINUS or text[at + 7] != _MINUS:
        return -1, 0.0
    after_year, year = read_digits(text, at, 4, 4)
    after_month, month = read_digits(text, at + 5, 2, 2)
    after_day, day = read_digits(text, at + 8, 2, 2)
    if after_year < 0 or after_month < 0 or after_day < 0:
        return -1, 0.0
    at, clock = read_time_and_zone(text, after_day)
    return at, midnight(year, month, day) + clock
