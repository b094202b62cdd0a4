"""A slice's centroids: keeping them in order, merging neighbours, and taking in one more residual.

A centroid's code has its rank among the slice's residuals, on a scale that is finest in the tails, and a bit
that says whether it is one single row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsmooth.core.distribution.searching import count_less
from streamsmooth.core.distribution.sketch import CENTROIDS, RANK_CUTS, Slice
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.indices import index_from

SINGLE = 128
"""The bit of a code that marks a single row, whose residual and x are exact."""
_RANK_BITS = SINGLE - 1
_HALF = SINGLE // 2
_LOWER_RANKS = ((np.arange(_HALF) + 0.5) / _HALF) ** 4 / 2
_RANKS = np.concatenate([_LOWER_RANKS, 1 - _LOWER_RANKS[::-1]])
"""By code."""

# A centroid at rank p may hold a share of its slice that goes as (p (1 - p)) ** 3/4.
_FULLEST = (0.36 * (_RANKS * (1 - _RANKS)) ** 0.75).astype(np.float32)
"""By code, as rows arrive. The factor leaves about `COMPRESSED` centroids."""
_FIRST_MERGING_FACTOR = 0.26  # below that, so that merged centroids still have room for rows
_MERGING_GROWTH = 1.15  # at each sweep, which then merges only a few more
COMPRESSED = 38
"""The centroids that a full slice is merged down to, which leaves room for ten more."""
_FEWEST_TO_ABSORB = 30  # with fewer centroids there is room to keep every row exact
# Across a gap that is so many times its two neighbours together, a share counts so many times over. That
# keeps sentinels and timeouts apart from the rest.
_LONG_GAP = 8
_GAP_PENALTY = 16
_LARGEST = 1e30  # of any number in the sketch's units: sums of them stay within float32
_RANK_CLASSES = np.searchsorted(RANK_CUTS, _RANKS).astype(np.uint8)
"""By code, how many of the rank cuts it is above."""


class Centroids(NamedTuple):
    """The columns of a list of centroids, of which only the first so many are in use."""

    residuals: NDArray[np.float32]
    weights: NDArray[np.float32]
    offsets: NDArray[np.float32]
    codes: NDArray[np.uint8]


@inlined
def centroids_of(piece: Slice) -> Centroids:
    """Views of a slice's centroids."""
    return Centroids(piece["residuals"][:], piece["weights"][:], piece["offsets"][:], piece["codes"][:])


@borrowing
def capped(number: float) -> float:
    """A number in the sketch's units, kept so small that no product of two overflows."""
    return min(max(number, -_LARGEST), _LARGEST)


@borrowing
def narrowed(number: float) -> np.float32:
    """A residual or an offset as float32, in which it stays finite."""
    return np.float32(capped(number))


@borrowing
def copy_centroid(source: Centroids, at: int, destination: Centroids, to: int) -> None:
    destination.residuals[to] = source.residuals[at]
    destination.weights[to] = source.weights[at]
    destination.offsets[to] = source.offsets[at]
    destination.codes[to] = source.codes[at]


@borrowing
def set_size(piece: Slice, size: int) -> None:
    """Note how many of a slice's centroids are in use. The rest get a residual that no search passes."""
    piece["size"] = size
    for k in range(size, CENTROIDS):
        piece["residuals"][k] = np.inf


@borrowing
def _sort(centroids: Centroids, size: int) -> None:
    """Sort by residual, by insertion: they are all but in order already."""
    residuals, weights, offsets, codes = centroids
    for i in range(1, size):
        if residuals[i] < residuals[i - 1]:
            moved = residuals[i], weights[i], offsets[i], codes[i]
            at = i
            while at > 0 and residuals[at - 1] > moved[0]:
                copy_centroid(centroids, at - 1, centroids, at)
                at -= 1
            residuals[at], weights[at], offsets[at], codes[at] = moved


@borrowing
def _merge_neighbours(centroids: Centroids, size: int, total: float, factor: float) -> int:
    """Sweep once, merging neighbours whose joint share is within factor * (p (1 - p)) ** 3/4."""
    residuals, weights, offsets, codes = centroids
    last = 0
    passed = gap_before = 0.0
    previous = float(residuals[0])
    for i in range(1, size):
        gap = residuals[i] - previous
        previous = float(residuals[i])
        gap_after = residuals[i + 1] - previous if i + 1 < size else 0.0
        joint = float(weights[last]) + weights[i]
        rank = (passed + joint / 2) / total
        share = joint / total * (_GAP_PENALTY if gap > _LONG_GAP * (gap_before + gap_after) else 1)
        gap_before = gap
        if (share / factor) ** 4 <= (rank * (1 - rank)) ** 3 or joint == 0:
            part = weights[i] / joint if joint else 0.0
            residuals[last] += part * (residuals[i] - residuals[last])
            offsets[last] += part * (offsets[i] - offsets[last])
            weights[last] = joint
            codes[last] = 0
        else:
            passed += weights[last]
            last += 1
            copy_centroid(centroids, i, centroids, last)
    return last + 1


@compiled
def compress(centroids: Centroids, size: int, most: int) -> int:
    """Sort so many centroids, merge them down to `most`, and code their ranks. Returns their number."""
    _sort(centroids, size)
    total = 1e-300
    for k in range(size):
        total += centroids.weights[k]
    factor = _FIRST_MERGING_FACTOR
    while size > most:
        size = _merge_neighbours(centroids, size, total, factor)
        factor *= _MERGING_GROWTH
    passed = 0.0
    for k in range(size):
        rank = (passed + centroids.weights[k] / 2) / total
        passed += centroids.weights[k]
        depth = index_from(_HALF * np.sqrt(np.sqrt(np.float32(2 * min(rank, 1 - rank)))), _HALF)
        centroids.codes[k] = centroids.codes[k] & SINGLE | (depth if rank < 0.5 else _RANK_BITS - depth)
    return size


@borrowing
def add_residual(piece: Slice, residual: np.float32, offset: np.float32, weight: np.float32) -> int:
    """Average a row into the nearest centroid if that has room, or else insert it. Returns its rank class.

    The slice's weight must include the row, and its centroids must not be full.
    """
    residuals, weights, offsets, codes = (
        piece["residuals"],
        piece["weights"],
        piece["offsets"],
        piece["codes"],
    )
    size = piece["size"]
    below = count_less(residuals, residual)
    inside = 0 < below < size
    nearest = np.uint64(min(below, max(size - 1, 0)))
    if inside:
        nearest -= np.uint64(residual - residuals[nearest - np.uint64(1)] < residuals[nearest] - residual)
    code = np.uint64(codes[nearest] & _RANK_BITS if size else _HALF)
    joint = weights[nearest] + weight
    if inside and size >= _FEWEST_TO_ABSORB and joint <= _FULLEST[code] * piece["weight"]:
        residuals[nearest] += weight / joint * (residual - residuals[nearest])
        offsets[nearest] += weight / joint * (offset - offsets[nearest])
        weights[nearest] = joint
        codes[nearest] = code
    else:
        for k in range(size, below, -1):
            residuals[k] = residuals[k - 1]
            weights[k] = weights[k - 1]
            offsets[k] = offsets[k - 1]
            codes[k] = codes[k - 1]
        residuals[below] = residual
        weights[below] = weight
        offsets[below] = offset
        codes[below] = np.uint64(SINGLE) | code
        piece["size"] = size + 1
    return int(_RANK_CLASSES[code])
