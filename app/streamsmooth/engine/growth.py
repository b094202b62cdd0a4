"""How much memory a batch would add to an estimator's streams, worked out before it is folded."""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Integers
from streamsmooth.core.state.layout import warmup_layout
from streamsmooth.core.state.warming import outgrown
from streamsmooth.engine.design import Design
from streamsmooth.engine.lifecycle import BUFFER_GROWTH
from streamsmooth.engine.stream import FIRST_BUFFER_CAPACITY
from streamsmooth.engine.stream_index import StreamIndex

ENTRY_BYTES = 1000
"""What a stream takes beside its state: its name, two array objects, and its entries in the indexes."""


def most_growth(design: Design) -> int:
    """The most bytes that one stream can ever add. A long warm-up may take more than the sums."""
    return 8 * max(design.layout.size, warmup_layout(design.rules, design.warmup).size) + ENTRY_BYTES


def growth(
    design: Design, index: StreamIndex, names: list[str], stream: NDArray[np.int32], vacancies: int
) -> int:
    """A close upper bound on the bytes that rows of these streams add, if `vacancies` more may start."""
    rows = np.bincount(stream, minlength=len(names))
    slots = np.fromiter(map(index.slots.get, names, repeat(-1)), np.int64, len(names))
    known = slots >= 0
    counts, sizes = outgrown(index.addresses[slots[known]], rows[known])
    grown = np.maximum(_bytes_at(design, counts) - 8 * sizes, 0)[counts > 0]
    started = np.sort(_bytes_at(design, rows[~known & (rows > 0)]))[::-1][: max(vacancies, 0)]
    return int(grown.sum() + started.sum()) + ENTRY_BYTES * started.size


def _bytes_at(design: Design, counts: Integers) -> Integers:
    """The largest state that a stream has at each of these counts."""
    empty = warmup_layout(design.rules, 0).size
    row = warmup_layout(design.rules, 1).size - empty
    capacities = np.minimum(np.maximum(BUFFER_GROWTH * counts, FIRST_BUFFER_CAPACITY), design.warmup)
    return 8 * np.where(counts < design.warmup, empty + row * capacities, design.layout.size)
