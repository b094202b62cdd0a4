"""Folds a batch that mixes many streams, in one compiled call.

Streams are found through a table of their arrays' addresses. A list of arrays would cost two atomic
reference counts for each observation, and one array for all could not keep young streams small.
"""

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.alerts.refreshing import is_stale, refresh
from streamsmooth.core.alerts.scoring import judge
from streamsmooth.core.state.layout import (
    HELD_AT,
    Layout,
    has_alert,
    header_of,
    held_of,
    is_watched,
    summary_of,
    times_of,
)
from streamsmooth.core.summary.adding import summarise
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.forgetting import age
from streamsmooth.core.sums.windows import fold_windows, is_served
from streamsmooth.jit.decorators import borrowing, compiled, compiled_borrowing
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.vectors import prefetch
from streamsmooth.jit.views import floats_at

UNKNOWN, REFUSED = -1, -2
TOUCHED = 0xFF
_TILES_FETCHED = 32
Batch = tuple[NDArray[np.int32], Floats, Floats, Floats, float]
"""The columns stream, x, y and time, and the batch's stamp."""
Roster = tuple[Integers, NDArray[np.uint8], Integers]
"""By slot, the streams' addresses and marks; and the slot of each of the batch's streams."""


@borrowing
def _fold_rows(state: Floats, basis: Basis, layout: Layout, worth: Floats) -> None:
    header = header_of(state)
    rows = held_of(state, layout.columns, header["held"])
    fold_windows(state, basis, layout, rows, worth)
    if layout.anchors:
        summarise(summary_of(state, header, basis, layout), rows, worth)
    header["held"] = 0


@compiled
def fold_held(state: Floats, basis: Basis, layout: Layout) -> None:
    """Move a settled stream's held observations into its sums and its summary."""
    header = header_of(state)
    _fold_rows(
        state, basis, layout, age(state, basis, layout, header["held"], times_of(state, header, layout))
    )


@borrowing
def _fold_unattended(state: Floats, basis: Basis, layout: Layout) -> bool:
    header = header_of(state)
    if header["folded"] + header["held"] >= header["next_visit"]:
        return False
    # Among many streams little of this one is in the cache, and fetching it all at once is much the quickest.
    for at in range(layout.positions_at, layout.table_at, LANES):
        prefetch(state, at)
    for at in range(layout.anchors_at, layout.cells_at, LANES):
        prefetch(state, at)
    for tile in range(layout.tiles if layout.tiles <= _TILES_FETCHED else 0):
        for row in range(tile * basis.rows, tile * basis.rows + basis.closed_row):
            prefetch(state, layout.table_at + row * LANES)
    if not is_served(state, basis, layout):
        return False
    fold_held(state, basis, layout)
    if is_watched(layout) and is_stale(state, layout):
        refresh(state, basis, layout)
    return True


@borrowing
def _hold(state: Floats, layout: Layout, batch: Batch, i: int, axes: int) -> None:
    (_, x, y, time, stamp), header, columns = batch, header_of(state), layout.columns
    at = np.uint64(HELD_AT + header["held"] * columns)
    for axis in range(axes):
        state[at + np.uint64(axis)] = x[i, axis]
    if columns > axes:
        state[at + np.uint64(axes)] = y[i] - header["y_centre"]
    if time.size:
        header["time"] = time[i] if time[i] > header["time"] else header["time"]
    if layout.rules.timed:
        state[HELD_AT + header["room"] * columns + header["held"]] = time[i] if time.size else np.nan
    header["held"], header["seen"] = header["held"] + 1, stamp
    prefetch(state, HELD_AT + header["held"] * columns + LANES // 2)


@borrowing
def _hold_rows(roster: Roster, batch: Batch, start: int, layout: Layout, axes: int, watched: bool) -> int:
    """Take rows until one finds its stream UNKNOWN, raises an alert or fills its room."""
    (addresses, marks, slots), stream = roster, batch[0]
    for i in range(np.uint64(start), np.uint64(stream.size)):
        slot = slots[np.uint32(stream[i])]
        if slot == UNKNOWN:
            return int(np.int64(i))
        if slot == REFUSED:
            continue
        state = floats_at(addresses[np.uint64(slot)], (layout.size,))
        header = header_of(state)
        if header["set_aside"]:
            continue
        marks[np.uint64(slot)] = TOUCHED
        _hold(state, layout, batch, i, axes)
        if (
            watched
            and header["settled"]
            and judge(state, layout, HELD_AT + (header["held"] - 1) * layout.columns)
        ):
            return int(np.int64(i))
        if header["held"] == header["room"]:
            return int(np.int64(i))
    return stream.size


@compiled_borrowing
def fold_batch(roster: Roster, batch: Batch, start: int, basis: Basis, layout: Layout) -> int:
    """Fold rows from `start` on, and return the first whose stream needs attention, or else their number.

    A stream needs attention when it is UNKNOWN, and then the row has not been taken; when the row has
    raised an alert; or when the row has filled its room, and it must grow, settle, or have its targets
    or bandwidth chosen again.
    """
    (addresses, _, slots), stream, watched = roster, batch[0], is_watched(layout)
    for slot in slots[: 0 if start else slots.size]:
        if slot >= 0:
            prefetch(floats_at(addresses[slot], (1,)), 0)
    while True:
        if layout.axes == 1 and not watched:
            row = _hold_rows(roster, batch, start, layout, 1, False)
        else:
            row = _hold_rows(roster, batch, start, layout, layout.axes, watched)
        if row == stream.size or slots[stream[row]] == UNKNOWN:
            return row
        state = floats_at(addresses[slots[stream[row]]], (layout.size,))
        if has_alert(state, layout) or not _fold_unattended(state, basis, layout):
            return row
        start = row + 1


@compiled
def last_seen(addresses: Integers) -> Floats:
    """The stamp of each stream's latest batch."""
    stamps = np.empty(addresses.size)
    for slot, address in enumerate(addresses):
        stamps[slot] = header_of(floats_at(address, (HELD_AT,)))["seen"]
    return stamps
