"""Cutting a fetch into portions. Its size is bounded, but each estimator multiplies what is made of it."""

import math
from collections.abc import Iterator

import numpy as np

from streamsmooth.records.wire.batches import VALUE_BYTES
from streamsmooth.records.wire.fetched import Messages

MOST_DEAD_LETTERS = 2**14
"""Of one portion, for all estimators. Each is a few Python objects until it is sent, so this is 4 MB."""
_MOST_MESSAGES = 2**17
"""More than a fetch of ordinary records has. Tiny ones take many times their size once they are read."""
_MOST_BYTES = 32 * 2**20
"""Of values, times the estimators. An estimator's columns are at most about as large as the values."""


def portions(messages: Messages, estimators: int) -> Iterator[Messages]:
    """The messages in order, in portions that so many estimators can decode in bounded memory."""
    nbytes = int(messages.table[VALUE_BYTES].sum()) * estimators
    return cut(messages, math.ceil(max(len(messages) / _MOST_MESSAGES, nbytes / _MOST_BYTES)))


def cut(messages: Messages, count: int) -> Iterator[Messages]:
    """The messages in order, in so many equal portions, or one by one if they are fewer."""
    if count <= 1:
        return iter([messages])
    return map(messages.among, np.array_split(np.arange(len(messages)), min(count, len(messages))))
