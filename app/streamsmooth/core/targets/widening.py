"""Which targets need a wider bandwidth to be rebuilt, because the summary's cells lie far apart near them.

A bandwidth may be as narrow as the usual gap between cells allows, but some gaps are two or three times
that. A target there would rest on one cell or two, however many observations they stand for. In sorted
data no later observation would come to its help.
"""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sorting import count_before
from streamsmooth.core.summary.cells import Summary, marginal
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.jit.decorators import borrowing, compiled

WIDENING = 1.2
"""The factor of one step. Targets that take the same number of steps are rebuilt together."""
MOST_WIDENINGS = 6
"""Three times the bandwidth. What lies further off is across a gap in the data."""
_INSIDE = 0.9  # of a half-width: a cell further out has too little weight to count
_BINNED = 4  # observations in a cell. With fewer, it is the data that are sparse and not the cells


@borrowing
def _distance_to_cover(positions: Floats, target: float, cells: int) -> tuple[int, float]:
    """The cell nearest to a target, and the distance within which so many lie."""
    above = count_before(positions, target, False)
    below = above - 1
    nearest = 0
    distance = 0.0
    for taken in range(cells):
        left = target - positions[below] if below >= 0 else np.inf
        right = positions[above] - target if above < positions.size else np.inf
        distance = min(left, right)
        if taken == 0:
            nearest = below if left < right else above
        if left < right:
            below -= 1
        else:
            above += 1
    return nearest, distance


@compiled
def widenings(summary: Summary, targets: Floats, basis: Basis, h: float) -> Integers:
    """For each target on one axis, the steps after which it has a cell for each corrected coefficient.

    At the front of a sweep so many may be out of reach. It then takes as many as it can, and at least two.
    """
    positions, counts, _ = marginal(summary, 0, np.empty((0, 2)))
    width = half_width(basis, h)
    steps = np.zeros(targets.size, np.int64)
    for i, target in enumerate(targets):
        for cells in range(2, basis.top_degree + 2):
            nearest, distance = _distance_to_cover(positions, target, cells)
            shortfall = distance / (_INSIDE * width)
            among_cells = abs(positions[nearest] - target) < width and counts[nearest] >= _BINNED
            if among_cells and 1 < shortfall < WIDENING**MOST_WIDENINGS:
                steps[i] = math.ceil(math.log(shortfall) / math.log(WIDENING))
    return steps
