"""Places an axis's targets on a lattice of powers of two.

When the range grows, every other point of such a lattice is the next coarser one, so the sums at the
targets that remain stay exact. Where an even lattice is too coarse for the bandwidth, intervals are
halved where the data are, which serves a narrow peak beside a long tail, or two clusters far apart.
"""

import math

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.profiles import Profile

_FINEST = 1 / 6  # of a bandwidth: halving such an interval shows nothing more
_LOYALTY = 1.5  # a target that exists has exact sums, so it is preferred to an equally useful new one


def even_lattice(least: float, most: float, room: int) -> Floats:
    """The finest even lattice of at most `room` points, at least 3, that spans a range.

    >>> even_lattice(0.1, 0.9, 6).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    if least == most:
        return np.array([least])
    spacing = 2.0 ** math.ceil(math.log2(max((most - least) / (room - 1), math.ulp(max(-least, most)))))
    while (last := math.ceil(most / spacing)) - (first := math.floor(least / spacing)) >= room:
        spacing *= 2
    return np.arange(first, last + 1).astype(np.float64) * spacing


@inlined
def _need(left: float, right: float, profile: Profile, h: float, power: float, present: Floats) -> float:
    """How much an interval would gain by a target in its middle."""
    width, middle, mass = right - left, (left + right) / 2, 0.0
    if width <= _FINEST * h or middle in (left, right):
        return 0.0
    for i in range(profile.positions.size):
        mass += profile.counts[i] * ((left - h < profile.positions[i]) & (profile.positions[i] < right + h))
    exists = False
    for position in present:
        exists |= position == middle
    return float(width * (mass * width / (width + 2 * h)) ** power * (_LOYALTY if exists else 1.0))


@compiled
def refine(
    coarse: Floats,
    span: tuple[float, float],
    room: int,
    profile: Profile,
    h: float,
    power: float,
    present: Floats,
) -> Floats:
    """Halve the intervals with the greatest width * count ** power until there are `room` targets."""
    targets, needs, size = np.empty(room), np.empty(room), coarse.size
    for i in range(size):
        targets[i] = coarse[i]
        needs[i] = _need(coarse[i], coarse[min(i + 1, size - 1)], profile, h, power, present)
    while size < room:
        best = 0
        for i in range(size - 1):
            best = i if needs[i] > needs[best] else best
        if needs[best] == 0:
            break
        middle = (targets[best] + targets[best + 1]) / 2
        if middle <= span[0]:
            targets[0] = middle
        elif middle >= span[1]:
            targets[size - 1] = middle
        else:
            for i in range(size, best + 1, -1):
                targets[i], needs[i] = targets[i - 1], needs[i - 1]
            targets[best + 1], size = middle, size + 1
        for i in range(best, min(best + 2, size - 1)):
            needs[i] = _need(targets[i], targets[i + 1], profile, h, power, present)
    return targets[:size]
