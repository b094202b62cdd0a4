"""Order, without branches that depend on the data. Numba's own sorts are slower, and slow to compile."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled


@compiled
def ascending(values: Floats) -> Integers:
    """The indices that sort the values, stably, by merging runs of doubling length."""
    size, width = values.size, 1
    order, earlier = np.empty(size, np.uint64), np.empty(size, np.uint64)
    for i in range(size):
        order[i] = i
    while width < size:
        for start in range(0, size - width, 2 * width):
            left, right, stop = 0, start + width, min(start + 2 * width, size)
            if values[order[np.uint64(right)]] < values[order[np.uint64(right - 1)]]:
                for i in range(width):
                    earlier[i] = order[np.uint64(start + i)]
                while left < width and right < stop:
                    one, other = earlier[np.uint64(left)], order[np.uint64(right)]
                    later = values[other] < values[one]
                    order[np.uint64(left + right - width)] = other if later else one
                    left, right = left + 1 - later, right + later
                for i in range(left, width):
                    order[np.uint64(i + right - width)] = earlier[i]
        width *= 2
    return order.view(np.int64)


@compiled
def ranked(values: Floats, rank: int) -> float:
    """The value that would have this index, were they sorted."""
    pool, size = values.copy(), values.size
    while size > 1:
        pivot, below, above = pool[size * 3 >> 3], 0, 0
        for i in range(size):
            below, above = below + (pool[i] < pivot), above + (pool[i] > pivot)
        if below <= rank < size - above:
            return float(pivot)
        sign, rank, kept = (1.0, rank, 0) if rank < below else (-1.0, rank - (size - above), 0)
        for i in range(size):
            pool[np.uint64(kept)] = value = pool[i]
            kept += sign * value < sign * pivot
        size = kept
    return float(pool[0])
