"""Which targets the data support. What is automatic does not extrapolate."""

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.summary.cells import Summary, used_cells
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.sums.boundaries import LEAST, MOST, PERIOD
from streamsmooth.core.targets.mesh import count_among
from streamsmooth.jit.decorators import borrowing, compiled, inlined

# A target is among the data if some lie within two gaps of it, or within this part of their range: on each
# axis alone, and on all at once.
_GAPS = 2
_NEAR_ONE_IN = 20
_JOINTLY_NEAR_ONE_IN = 4


@borrowing
def is_outside(boundaries: Floats, points: Floats, target: int) -> bool:
    """Whether a target lies beyond a bound. `points` is (axes, targets)."""
    outside = False
    for axis in range(boundaries.shape[0]):
        outside |= (
            points[axis, target] < boundaries[axis, LEAST] or points[axis, target] > boundaries[axis, MOST]
        )
    return outside


@inlined
def near_distance(profile: Profile) -> float:
    """How far along an axis a target may be from the data, and still be among them."""
    return max(_GAPS * profile.gap, profile.range / _NEAR_ONE_IN)


@compiled
def near_data(profile: Profile, targets: Floats, period: float) -> Flags:
    """Which positions on an axis lie among the data, and not in a gap or far beyond an end."""
    positions = profile.positions
    near = np.zeros(targets.size, np.bool_)
    most = near_distance(profile)
    turns = int(period > 0)
    for turn in range(-turns, turns + 1):
        for i, above in enumerate(count_among(positions, targets, turn * period)):
            for neighbour in (min(above, positions.size - 1), max(above - 1, 0)):
                near[i] |= abs(positions[neighbour] - (targets[i] + turn * period)) <= most
    return near


@borrowing
def _keep_near_cells(
    supported: Flags, points: Floats, anchors: Floats, homes: Integers, most: Floats, boundaries: Floats
) -> None:
    """Withdraw support from the targets that have no used cell within `most` on every axis."""
    cell = 0  # the last target's cell is likely to serve the next
    for target in range(supported.size):
        if not supported[target]:
            continue
        near = False
        for _ in range(homes.shape[0]):
            near = True
            for axis in range(most.size):
                distance = abs(points[axis, target] - anchors[axis, homes[cell, axis]])
                near &= min(distance, abs(boundaries[axis, PERIOD] - distance)) <= most[axis]
            if near:
                break
            cell = cell + 1 if cell + 1 < homes.shape[0] else 0
        supported[target] = near


@inlined
def keep_near_data(
    supported: Flags, points: Floats, summary: Summary, profiles: list[Profile], boundaries: Floats
) -> None:
    """Withdraw support from the targets that are far from the data, on any one axis or on all at once."""
    most = np.empty(len(profiles))
    for axis, profile in enumerate(profiles):
        most[axis] = max(_GAPS * profile.gap, profile.range / _JOINTLY_NEAR_ONE_IN)
        for target, near in enumerate(near_data(profile, points[axis], boundaries[axis, PERIOD])):
            supported[target] &= near
    if most.size > 1:
        _keep_near_cells(supported, points, summary.anchors, used_cells(summary)[1], most, boundaries)
