"""What becomes of a row: it is accepted, skipped and counted, or bad."""

import reprlib
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Verdicts = NDArray[np.uint8]

_SHORT = reprlib.Repr()
_SHORT.maxstring = 50  # Enough for any time, with its zone.


class Verdict(IntEnum):
    """What becomes of a row: its fields' highest, unless a filter drops it. From `NOT_A_NUMBER` on, bad."""

    ACCEPTED = 0
    LOG_OF_ZERO = 1
    OUT_OF_BOUNDS = 2
    OUT_OF_RANGE = 3
    MISSING = 4
    NAN = 5
    NULL = 6
    ABSENT = 7
    ZERO_WEIGHT = 8
    FILTERED = 9
    EXCLUDED = 10
    NOT_A_NUMBER = 11
    NEGATIVE_WEIGHT = 12
    BAD_STREAM = 13
    BAD_TIME = 14
    FUTURE_TIME = 15

    @property
    def reason(self) -> str:
        """The verdict as metrics, dead letters and summaries spell it."""
        return self.name.lower().replace("_", "-")


class Unreadable(NamedTuple):
    """Stands in for a message, a key or a value that cannot be read."""

    reason: str
    text: str


class Dead(NamedTuple):
    """A message that cannot be read, in whole or in part."""

    message: int
    reason: str
    text: str


def shown(value: Any) -> str:
    """A value for a message: short, and with nothing in it that a terminal would act on.

    >>> shown(True), shown("high")
    ('true', "'high'")
    """
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return _SHORT.repr(value)
