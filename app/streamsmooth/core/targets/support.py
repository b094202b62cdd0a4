"""Which targets the data support. What is automatic does not extrapolate."""

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.summary.cells import Summary, used_cells
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.sums.boundaries import LEAST, MOST, PERIOD
from streamsmooth.core.targets.mesh import count_among
from streamsmooth.jit.decorators import borrowing, compiled, inlined


@borrowing
def is_outside(walls: Floats, points: Floats, target: int) -> bool:
    """Whether a target lies beyond a bound. `points` is (axes, targets)."""
    outside = False
    for axis in range(walls.shape[0]):
        outside |= points[axis, target] < walls[axis, LEAST] or points[axis, target] > walls[axis, MOST]
    return outside


@compiled
def near_data(profile: Profile, targets: Floats, period: float) -> Flags:
    """Which positions on an axis lie among the data, and not in a gap or far beyond an end."""
    positions, near = profile.positions, np.zeros(targets.size, np.bool_)
    most, turns = max(2 * profile.gap, profile.range / 20), int(period > 0)
    for turn in range(-turns, turns + 1):
        for i, above in enumerate(count_among(positions, targets, turn * period)):
            for neighbour in (min(above, positions.size - 1), max(above - 1, 0)):
                near[i] |= abs(positions[neighbour] - (targets[i] + turn * period)) <= most
    return near


@borrowing
def _keep_near_cells(
    supported: Flags, points: Floats, anchors: Floats, homes: Integers, most: Floats, walls: Floats
) -> None:
    cell = 0  # the last target's cell is likely to serve the next
    for target in range(supported.size):
        near, tries = False, homes.shape[0] * supported[target]
        while tries and not near:
            near = True
            for axis in range(most.size):
                distance = abs(points[axis, target] - anchors[axis, homes[cell, axis]])
                near &= min(distance, abs(walls[axis, PERIOD] - distance)) <= most[axis]
            cell, tries = cell if near else cell + 1 if cell + 1 < homes.shape[0] else 0, tries - 1
        supported[target] = near


@inlined
def keep_near_data(
    supported: Flags, points: Floats, summary: Summary, profiles: list[Profile], walls: Floats
) -> None:
    """A target needs data near it on each axis, and some within a quarter of the range on all at once."""
    most = np.empty(len(profiles))
    for axis, profile in enumerate(profiles):
        most[axis] = max(2 * profile.gap, profile.range / 4)
        for target, near in enumerate(near_data(profile, points[axis], walls[axis, PERIOD])):
            supported[target] &= near
    if most.size > 1:
        _keep_near_cells(supported, points, summary.anchors, used_cells(summary)[1], most, walls)
