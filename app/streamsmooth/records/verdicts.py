"""What becomes of a row: it is accepted, skipped and counted, or bad."""

import reprlib
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Verdicts = NDArray[np.uint8]


class Verdict(IntEnum):
    """A row has the highest verdict of its fields. From `NOT_A_NUMBER` on it is bad."""

    ACCEPTED = 0
    OUT_OF_RANGE = 1
    NAN = 2
    NULL = 3
    ABSENT = 4
    NOT_A_NUMBER = 5
    BAD_STREAM = 6

    @property
    def reason(self) -> str:
        """As metrics, dead letters and summaries spell it."""
        return self.name.lower().replace("_", "-")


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
    return reprlib.repr(value)
