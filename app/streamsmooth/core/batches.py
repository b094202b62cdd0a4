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
from streamsmooth.core.pointers import pointer
from streamsmooth.core.state import HEADER, HELD_AT, Layout
from streamsmooth.core.windows import fold_held, is_served

UNKNOWN, REFUSED = -1, -2
TOUCHED = 0xFF


@compiled
def _fold_unattended(state: Floats, due: bool, basis: Basis, layout: Layout) -> bool:
    if due or not is_served(state, basis, layout):
        return False
    fold_held(state, basis, layout)
    return True


@compiled
def fold_batch(
    addresses: Integers,
    marks: NDArray[np.uint8],
    slots: Integers,
    batch: tuple[NDArray[np.int32], Floats, Floats, Floats],
    start: int,
    basis: Basis,
    layout: Layout,
) -> int:
    """Fold rows from `start` on, and return the first whose stream needs attention, or else their number.

    `batch` is the columns stream, x, y and time, and `slots[stream]` indexes `addresses` and `marks`. A
    stream needs attention when it is UNKNOWN, and then the row has not been taken; or when the row has
    filled its room, and it must grow, settle, or have its targets or bandwidth chosen again.
    """
    stream, x, y, time = batch
    for i in range(start, stream.size):
        slot = slots[stream[i]]
        if slot == UNKNOWN:
            return i
        if slot == REFUSED:
            continue
        memory = pointer(addresses[slot])
        header, state = carray(memory, 1, HEADER)[0], carray(memory, layout.size, np.float64)
        if header["set_aside"]:
            continue
        marks[slot], at = TOUCHED, HELD_AT + header["held"] * layout.columns
        for axis in range(basis.axes):
            state[at + axis] = x[i, axis]
        if basis.regression:
            state[at + basis.axes] = y[i] - header["y_centre"]
        if time.size and time[i] > header["time"]:
            header["time"] = time[i]
        header["held"] += 1
        if header["held"] == header["room"]:
            due = header["folded"] + header["held"] >= header["next_visit"]
            if not _fold_unattended(state, due, basis, layout):
                return i
    return stream.size
