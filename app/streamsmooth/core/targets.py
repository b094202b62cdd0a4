"""Where the targets are, and how to find those near a point."""

from typing import NamedTuple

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


@inlined
def count_below(positions: Floats, axis: int, size: int, x: float) -> int:
    """How many of an axis's first `size` positions lie below x. It has no branch to mispredict."""
    start = 0
    while size > 1:
        half = size >> 1
        start += half * (positions[axis, start + half - 1] < x)
        size -= half
    return int(start + (positions[axis, start] < x))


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
