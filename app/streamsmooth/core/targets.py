"""Where the targets are, and how to find those near a point."""

from typing import NamedTuple

import numpy as np

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.lanes import LANES


class Mesh(NamedTuple):
    """Every combination of some positions along each axis, the last axis varying fastest.

    Scattered points are a mesh too, for the purpose of finding them: they are sorted by their last
    coordinate, and every other axis has the size 1.
    """

    positions: Floats
    """(axes, room): each axis's ascending positions, at the start of its row."""
    sizes: Integers


@compiled
def count_below(mesh: Mesh, axis: int, rows: Floats, shift: float) -> Integers:
    """For each row, how many of an axis's positions lie below its coordinate plus `shift`.

    All rows take each step of the binary search together. A search of its own would make each wait
    for its last comparison, and cost as much as the sums do.
    """
    positions, size = mesh.positions[axis], mesh.sizes[axis]
    x, counts = np.empty(rows.shape[0]), np.zeros(rows.shape[0], np.int64)
    for i in range(x.size):
        x[i] = rows[i, axis] + shift
    while size:
        half = max(size >> 1, 1)
        for i in range(x.size):
            counts[i] += half & -np.int64(positions[np.uint64(counts[i] + half - 1)] < x[i])
        size -= half
    return counts


@inlined
def count_of(mesh: Mesh) -> int:
    """The number of targets."""
    count = 1
    for axis in range(mesh.positions.shape[0]):
        count *= mesh.sizes[axis]
    return count


@compiled
def place(table: Floats, mesh: Mesh) -> None:
    """Write each target's coordinates into a table. Spare lanes of the last tile repeat the last target."""
    count = count_of(mesh)
    for target in range(-(-count // LANES) * LANES):
        rest = min(target, count - 1)
        for axis in range(mesh.positions.shape[0] - 1, -1, -1):
            rest, index = divmod(rest, mesh.sizes[axis])
            table[target // LANES, axis, target % LANES] = mesh.positions[axis, index]
