"""Folds a batch that mixes many streams, in one compiled call.

Streams are found through a table of their arrays' addresses. A list of arrays would cost two atomic
reference counts for each observation, and one array for all could not keep young streams small.
"""

import numpy as np
from numba import carray
from numpy.typing import NDArray

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled
from streamsmooth.core.forgetting import age
from streamsmooth.core.pointers import pointer
from streamsmooth.core.refreshing import is_stale, refresh
from streamsmooth.core.scoring import judge
from streamsmooth.core.state import HELD_AT, Layout, header_of, held_of, is_watched, summary_of, times_of
from streamsmooth.core.summary import summarise
from streamsmooth.core.windows import fold_windows, is_served

UNKNOWN, REFUSED = -1, -2
TOUCHED = 0xFF


@compiled
def fold_held(state: Floats, basis: Basis, layout: Layout) -> None:
    """Move a settled stream's held observations into its sums and its summary."""
    header = header_of(state)
    rows = held_of(state, layout.columns, header["held"])
    worth = age(state, basis, layout, header["held"], times_of(state, header, layout))
    fold_windows(state, basis, layout, rows, worth)
    if layout.anchors:
        summarise(summary_of(state, header, basis, layout), rows, worth)
    header["held"] = 0


@compiled
def _fold_unattended(state: Floats, due: bool, basis: Basis, layout: Layout) -> bool:
    if due or not is_served(state, basis, layout):
        return False
    fold_held(state, basis, layout)
    if is_watched(layout) and is_stale(state, layout):
        refresh(state, basis, layout)
    return True


@compiled
def fold_batch(
    addresses: Integers,
    marks: NDArray[np.uint8],
    slots: Integers,
    batch: tuple[NDArray[np.int32], Floats, Floats, Floats, float],
    start: int,
    basis: Basis,
    layout: Layout,
) -> int:
    """Fold rows from `start` on, and return the first whose stream needs attention, or else their number.

    `batch` is the columns stream, x, y and time, and its stamp. `slots[stream]` indexes `addresses` and
    `marks`. A stream needs attention when it is UNKNOWN, and then the row has not been taken; when the row
    has raised an alert; or when the row has
    filled its room, and it must grow, settle, or have its targets or bandwidth chosen again.
    """
    stream, x, y, time, stamp = batch
    for i in range(start, stream.size):
        slot = slots[stream[i]]
        if slot == UNKNOWN:
            return i
        if slot == REFUSED:
            continue
        state = carray(pointer(addresses[slot]), layout.size, np.float64)
        header = header_of(state)
        if header["set_aside"]:
            continue
        header["seen"] = stamp
        marks[slot], at = TOUCHED, HELD_AT + header["held"] * layout.columns
        for axis in range(basis.axes):
            state[at + axis] = x[i, axis]
        if basis.regression:
            state[at + basis.axes] = y[i] - header["y_centre"]
        if time.size and time[i] > header["time"]:
            header["time"] = time[i]
        if layout.rules.timed:
            state[HELD_AT + header["room"] * layout.columns + header["held"]] = (
                time[i] if time.size else np.nan
            )
        header["held"] += 1
        if is_watched(layout) and header["settled"] and judge(state, layout, at):
            return i
        if header["held"] == header["room"]:
            due = header["folded"] + header["held"] >= header["next_visit"]
            if not _fold_unattended(state, due, basis, layout):
                return i
    return stream.size


@compiled
def last_seen(addresses: Integers) -> Floats:
    """The stamp of each stream's latest batch."""
    stamps = np.empty(addresses.size)
    for slot, address in enumerate(addresses):
        stamps[slot] = header_of(carray(pointer(address), HELD_AT, np.float64))["seen"]
    return stamps
