"""A stable argsort. Numba's own takes as long to compile as the whole accumulator."""

import numpy as np

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.compiling import compiled


@compiled
def ascending(values: Floats) -> Integers:
    """The indices that sort the values, by merging runs of doubling length."""
    size, width = values.size, 1
    order, merged = np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size):
        order[i] = i
    while width < size:
        for start in range(0, size, 2 * width):
            middle, stop = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for out in range(start, stop):
                if right < stop and (left == middle or values[order[right]] < values[order[left]]):
                    merged[out], right = order[right], right + 1
                else:
                    merged[out], left = order[left], left + 1
        order, merged, width = merged, order, 2 * width
    return order
