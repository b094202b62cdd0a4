"""Places an axis's targets on a lattice of powers of two.

When the range grows, every other point of such a lattice is the next coarser one, so the sums at the
targets that remain stay exact. Where an even lattice is too coarse for the bandwidth, intervals are
halved where the data are, which serves a narrow peak beside a long tail, or two clusters far apart.
"""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import count_before
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import borrowing, compiled
from streamsmooth.jit.lanes import LANES, count, smallest, spread, where
from streamsmooth.jit.vectors import vectors_of

_FINEST = 1 / 6  # of a bandwidth: halving such an interval shows nothing more
_EXISTING_BONUS = 1.5  # a target that exists has exact sums, so it is preferred to an equally useful new one


@compiled
def even_lattice(least: float, most: float, capacity: int, unit: float) -> Floats:
    """The finest even lattice of at most `capacity` points, at least 3, that spans a range, times a `unit`.

    >>> even_lattice(0.1, 0.9, 6, 1.0).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    if not 0 <= most - least < np.inf:
        raise ArithmeticError("the targets have no range to cover")
    if least == most:
        return np.full(1, least)
    spacing = 2.0 ** np.ceil(
        np.log2(max((most - least) / (capacity - 1), np.spacing(max(abs(least), abs(most)))))
    )
    while math.ceil(most / spacing) - math.floor(least / spacing) >= capacity:
        spacing *= 2
    first = math.floor(least / spacing)
    lattice = np.empty(math.ceil(most / spacing) - first + 1)
    for i in range(lattice.size):
        lattice[i] = (first + i) * spacing * unit
    return lattice


@borrowing
def _need(
    left: float, right: float, data: tuple[Floats, Floats], h: float, rooted: bool, present: Floats
) -> float:
    """How much an interval would gain by a target in its middle. `data` is positions and running counts."""
    width = right - left
    middle = (left + right) / 2
    positions, passed = data
    if width <= _FINEST * h or middle in (left, right):
        return 0.0
    mass = (
        (passed[count_before(positions, right + h, False)] - passed[count_before(positions, left - h, False)])
        * width
        / (width + 2 * h)
    )
    after = count_before(present, middle, False)
    exists = after < present.size and present[after] == middle
    return float(width * (math.sqrt(mass) if rooted else mass) * (_EXISTING_BONUS if exists else 1.0))


@borrowing
def _neediest(needs: Floats, size: int) -> int:
    """The index of the greatest of `size` needs, the first of equals. Zeros follow them to a whole vector."""
    rows = vectors_of(needs)
    most = spread(0)
    row = 0
    for k in range(tiles_of(size)):
        most = where(rows[k] > most, rows[k], most)
    greatest = -smallest(0 - most)
    while not count(rows[row] == greatest):
        row += 1
    best = row * LANES
    while needs[best] != greatest:
        best += 1
    return best


@compiled
def refine(
    coarse: Floats,
    span: tuple[float, float],
    capacity: int,
    profile: Profile,
    h: float,
    rooted: bool,
    present: Floats,
) -> Floats:
    """Halve the intervals with the greatest width * count, or its root, up to `capacity` targets."""
    passed = np.zeros(profile.counts.size + 1)
    for i in range(profile.counts.size):
        passed[i + 1] = passed[i] + profile.counts[i]
    # The targets are kept in the order of their making, each with the one that comes next on the axis.
    targets = np.empty(capacity)
    nexts = np.empty(capacity, np.int64)
    needs = np.zeros(capacity + LANES)
    data = (profile.positions, passed)
    size = coarse.size
    for i in range(size):
        targets[i] = coarse[i]
        nexts[i] = min(i + 1, size - 1)
        needs[i] = _need(coarse[i], coarse[nexts[i]], data, h, rooted, present)
    while size < capacity:
        best = _neediest(needs, size)
        if needs[best] == 0:
            break
        middle = (targets[best] + targets[nexts[best]]) / 2
        if middle <= span[0]:
            targets[0] = middle
        elif middle >= span[1]:
            targets[coarse.size - 1] = middle
        else:
            targets[size] = middle
            nexts[size] = nexts[best]
            needs[size] = _need(middle, targets[nexts[size]], data, h, rooted, present)
            nexts[best] = size
            size += 1
        needs[best] = _need(targets[best], targets[nexts[best]], data, h, rooted, present)
    ordered = np.empty(size)
    at = 0
    for i in range(size):
        ordered[i] = targets[at]
        at = nexts[at]
    return ordered
