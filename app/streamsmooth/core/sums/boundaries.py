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
"""The columns of `boundaries`, which has a row for each axis. No period is 0, and no mirror is NaN."""
_MOST_TURNS = 40  # the Gaussian's reach at the widest bandwidth


def boundary(bounds: tuple[float, float], period: float | None, mirrored: bool) -> list[float]:
    """One axis's row of `boundaries`. A density is `mirrored` at its finite bounds."""
    if period:
        return [0.0, period, period, math.nan]
    mirrors = [end for end in bounds if mirrored and math.isfinite(end)]
    return [
        *bounds,
        2 * (bounds[1] - bounds[0]) if len(mirrors) == 2 else 0.0,
        mirrors[0] if mirrors else math.nan,
    ]


@portable
def has_images(boundaries: Floats, axis: int) -> bool:
    """Whether an axis wraps or has a mirror."""
    return bool(boundaries[axis, PERIOD] > 0 or not np.isnan(boundaries[axis, MIRROR]))


@portable
def period_of(boundaries: Floats, axis: int) -> float:
    """The period of an axis that wraps, and otherwise 0: two mirrors repeat too, but the axis has ends."""
    return float(boundaries[axis, PERIOD]) if np.isnan(boundaries[axis, MIRROR]) else 0.0


@portable
def turns_in(reach: float, period: float) -> int:
    """How many periods away an image can still be in reach."""
    return index_from(reach / period, _MOST_TURNS + 1) + 1 if period else 0


@compiled
def with_images(
    rows: Floats, weights: Floats, boundaries: Floats, axis: int, reach: float
) -> tuple[Floats, Floats]:
    """The rows with every image along one axis that reaches inside its boundaries, and their weights."""
    period = boundaries[axis, PERIOD]
    mirror = boundaries[axis, MIRROR]
    turns = turns_in(reach, period)
    least = boundaries[axis, LEAST] - reach
    most = boundaries[axis, MOST] + reach
    size = 0
    images = np.empty((0, rows.shape[1]))
    image_weights = np.empty((0, 2))
    for writing in (False, True):  # the first pass counts the images
        images = np.empty((size, rows.shape[1]))
        image_weights = np.ones((size, 2))
        size = 0
        for i in range(rows.shape[0]):
            for origin in (rows[i, axis], 2 * mirror - rows[i, axis]):
                for turn in range(-turns, turns + 1):
                    if least <= origin + turn * period <= most:
                        if writing:
                            for column in range(rows.shape[1]):
                                images[size, column] = rows[i, column]
                            images[size, axis] = origin + turn * period
                            if weights.size:
                                image_weights[size, 0] = weights[i, 0]
                                image_weights[size, 1] = weights[i, 1]
                        size += 1
    return images, image_weights
