"""Wrapped and bounded axes, by the method of images.

On an axis with a period, an observation also acts one period further on either side. At a density's bound
it acts as its mirror image too, which folds back the mass that would spill over. Two bounds are two facing
mirrors, whose images repeat every two widths.
"""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import compiled, portable
from streamsmooth.jit.indices import index_from

LEAST, MOST, PERIOD, MIRROR = range(4)
"""The columns of `walls`, which has a row for each axis. No period is 0, and no mirror is NaN."""
_MOST_TURNS = 40  # the Gaussian's reach at the widest bandwidth


def wall(bounds: tuple[float, float], period: float | None, mirrored: bool) -> list[float]:
    """One row of `walls`."""
    if period:
        return [0.0, period, period, math.nan]
    mirrors = [end for end in bounds if mirrored and math.isfinite(end)]
    return [
        *bounds,
        2 * (bounds[1] - bounds[0]) if len(mirrors) == 2 else 0.0,
        mirrors[0] if mirrors else math.nan,
    ]


@portable
def has_images(walls: Floats, axis: int) -> bool:
    return bool(walls[axis, PERIOD] > 0 or not np.isnan(walls[axis, MIRROR]))


@portable
def period_of(walls: Floats, axis: int) -> float:
    """Of an axis that wraps, and otherwise 0: two mirrors repeat too, but the axis still has ends."""
    return float(walls[axis, PERIOD]) if np.isnan(walls[axis, MIRROR]) else 0.0


@portable
def turns_in(reach: float, period: float) -> int:
    """How many periods away an image can still be in reach."""
    return index_from(reach / period, _MOST_TURNS + 1) + 1 if period else 0


@compiled
def with_images(rows: Floats, worth: Floats, walls: Floats, axis: int, reach: float) -> tuple[Floats, Floats]:
    """The rows with every image along one axis that reaches inside its walls, and the worth of each."""
    period, mirror = walls[axis, PERIOD], walls[axis, MIRROR]
    turns = turns_in(reach, period)
    least, most, size = walls[axis, LEAST] - reach, walls[axis, MOST] + reach, 0
    images, image_worth = np.empty((0, rows.shape[1])), np.empty((0, 2))
    for writing in (False, True):
        images, image_worth, size = np.empty((size, rows.shape[1])), np.ones((size, 2)), 0
        for i in range(rows.shape[0]):
            for origin in (rows[i, axis], 2 * mirror - rows[i, axis]):
                for turn in range(-turns, turns + 1):
                    if least <= origin + turn * period <= most:
                        if writing:
                            for column in range(rows.shape[1]):
                                images[size, column] = rows[i, column]
                            images[size, axis] = origin + turn * period
                            for column in range(2 * (worth.size > 0)):
                                image_worth[size, column] = worth[i, column]
                        size += 1
    return images, image_worth
