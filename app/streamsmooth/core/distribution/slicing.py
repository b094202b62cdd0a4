"""Where the sketch's slices lie: opening, joining and splitting them, so that all have a like bulk.

A slice's bulk is its share of the rows plus a part of its share of the range. So the dense stretches get
most slices, and a thin tail still gets some.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.centroids import (
    SINGLE,
    Centroids,
    capped,
    centroids_of,
    compress,
    copy_centroid,
    narrowed,
    set_size,
)
from streamsmooth.core.distribution.lines import centre_line, line_at, mean_x, set_line, slope_at
from streamsmooth.core.distribution.sketch import (
    ATOMS,
    CENTROIDS,
    SLICES,
    Slice,
    Totals,
    copy_slice,
    effective_rows,
    slice_of,
    totals_of,
)
from streamsmooth.core.summary.cells import FADED
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_WIDTH_PART = 0.6  # found by simulation on skewed x
_WIDENING = 1.25  # a slice may widen to this many times the bulk of the least pair, which would be joined
_SPLITTING = 1.3  # times that again: any sooner, and the halves would be the next to be joined
_SPLITS_AT_ONCE = 2  # a rebalance comes every 3% of the rows, in which no more slices can grow too bulky
_REBALANCES_BEHIND = 32
_FEWEST_BETWEEN = 64  # rows
_NEXT_TO_NOTHING = 1e-9  # of a slice's weight: a half without rows gets it, and is dropped as faded
_LEAST_HALF = 0.25  # of a split slice's rows: a half with less of its weight lacks only a few heavy ones


@borrowing
def bulk(totals: Totals, rows: float, width: float) -> float:
    """The bulk of a slice that would have these rows and this width."""
    return float(rows / totals["rows"] + width * totals["width_worth"])


@compiled
def _survey(sketch: Floats) -> int:
    """Set the cuts and the limits from the slices as they are. Returns the first of the least bulky pair."""
    totals = totals_of(sketch)
    slices = totals["slices"]
    extent = slice_of(sketch, slices - 1)["high"] - slice_of(sketch, 0)["low"]
    totals["width_worth"] = _WIDTH_PART / extent if extent > 0 else 0.0
    least = np.inf
    first = 0
    for index in range(slices - 1):
        left, right = slice_of(sketch, index), slice_of(sketch, index + 1)
        joint = bulk(totals, left["rows"] + right["rows"], right["high"] - left["low"])
        if joint < least:
            least = joint
            first = index
        totals["cuts"][index] = left["high"] + (right["low"] - left["high"]) / 2
    for index in range(slices - 1, SLICES):
        totals["cuts"][index] = np.inf
    totals["most_bulk"] = _WIDENING * least if slices >= SLICES else 0.0
    return first


@borrowing
def _duplicate(sketch: Floats, index: int) -> None:
    """Insert a copy of a slice after it."""
    totals = totals_of(sketch)
    for later in range(totals["slices"], index, -1):
        copy_slice(sketch, later - 1, later)
    totals["slices"] += 1


@borrowing
def _remove(sketch: Floats, index: int) -> None:
    totals = totals_of(sketch)
    totals["slices"] -= 1
    for later in range(index, totals["slices"]):
        copy_slice(sketch, later + 1, later)


@borrowing
def begin_slice(piece: Slice, x: float, y: float) -> None:
    """Empty a slice, and put it and its line's point at (x, y). It keeps its slope."""
    piece["low"] = piece["high"] = piece["line_x"] = x
    piece["line_y"] = y
    piece["weight"] = piece["rows"] = piece["squares"] = piece["offset_sum"] = piece["refit_at"] = 0.0
    for atom in range(ATOMS):
        piece["atom_weights"][atom] = 0.0
    set_size(piece, 0)


@compiled
def open_slice(sketch: Floats, neighbour: int, x: float) -> int:
    """Start an empty slice at x, which lies outside its neighbour's range. Returns its index."""
    piece = slice_of(sketch, neighbour)
    index = neighbour + (x > piece["high"])
    # The neighbour's line is followed for no further than it has been seen to hold.
    reach = min(max(x, 2 * piece["low"] - piece["line_x"]), 2 * piece["high"] - piece["line_x"])
    y = capped(line_at(piece, reach))
    _duplicate(sketch, neighbour)
    begin_slice(slice_of(sketch, index), x, y)
    return int(index)


@compiled
def _join(sketch: Floats, index: int) -> None:
    """Make one slice of this one and the next."""
    left, right = slice_of(sketch, index), slice_of(sketch, index + 1)
    weight = left["weight"] + right["weight"]
    x = mean_x(left) + (mean_x(right) - mean_x(left)) * (right["weight"] / weight)
    heavier = index + (right["weight"] > left["weight"])
    slope = slope_at(sketch, heavier)
    y = slice_of(sketch, heavier)["line_y"] + slope * (x - slice_of(sketch, heavier)["line_x"])
    numbers = np.empty((3, 2 * CENTROIDS), np.float32)
    both = Centroids(numbers[0], numbers[1], numbers[2], np.empty(2 * CENTROIDS, np.uint8))
    size = 0
    for piece in (left, right):
        set_line(piece, x, y, slope)
        own = centroids_of(piece)
        for k in range(piece["size"]):
            copy_centroid(own, k, both, size)
            size += 1
    size = compress(both, size, CENTROIDS - 1)
    kept = centroids_of(left)
    for k in range(size):
        copy_centroid(both, k, kept, k)
    set_size(left, size)
    for atom in range(ATOMS):
        left["atom_weights"][atom] += right["atom_weights"][atom]
    left["high"] = right["high"]
    left["weight"] = weight
    left["rows"] += right["rows"]
    left["squares"] += right["squares"]
    left["offset_sum"] = 0.0
    left["refit_at"] = 2 * weight
    centre_line(left, slope)
    _remove(sketch, index + 1)


@inlined
def _keep_one_side(piece: Slice, upper: bool) -> None:
    """Cut a copy of a slice down to the side of its line's point that its range now covers.

    A single row is on one side or the other. Every other centroid, and each atom, leaves half its weight.
    """
    middle = (piece["low"] + piece["high"]) / 2 - piece["line_x"]
    centroids = centroids_of(piece)
    weight = _NEXT_TO_NOTHING * piece["weight"]
    for atom in range(ATOMS):
        piece["atom_weights"][atom] /= 2
        weight += piece["atom_weights"][atom]
    offset_sum = weight * middle
    size = 0
    for k in range(piece["size"]):
        if not centroids.codes[k] & SINGLE:
            centroids.weights[k] /= 2
            centroids.offsets[k] = narrowed(middle)
        elif (centroids.offsets[k] > 0) != upper:
            continue
        weight += centroids.weights[k]
        offset_sum += float(centroids.weights[k]) * centroids.offsets[k]
        copy_centroid(centroids, k, centroids, size)
        size += 1
    set_size(piece, size)
    share = weight / piece["weight"]
    piece["rows"] *= min(max(share, _LEAST_HALF), 1 - _LEAST_HALF) if size else share
    piece["squares"] *= share
    piece["weight"] = weight
    piece["offset_sum"] = offset_sum
    piece["refit_at"] = 0.0
    centre_line(piece, piece["slope"])


@inlined
def _split(sketch: Floats, index: int) -> None:
    """Make two slices of one, at its mean x."""
    piece = slice_of(sketch, index)
    x = mean_x(piece)
    set_line(piece, x, line_at(piece, x), piece["slope"])
    _duplicate(sketch, index)
    piece["high"] = slice_of(sketch, index + 1)["low"] = x
    for side in range(2):
        _keep_one_side(slice_of(sketch, index + side), side == 1)


@compiled
def restore_capacity(sketch: Floats) -> None:
    """Call it when a slice has been added. If there is now one too many, the least bulky pair is joined."""
    first = _survey(sketch)
    if totals_of(sketch)["slices"] > SLICES:
        _join(sketch, first)
        _survey(sketch)


@inlined
def _most_in_need_of_splitting(sketch: Floats) -> int:
    """The bulkiest slice that is too bulky and can be split, or -1."""
    totals = totals_of(sketch)
    greatest = _SPLITTING * totals["most_bulk"]
    found = -1
    for index in range(totals["slices"]):
        piece = slice_of(sketch, index)
        its_bulk = bulk(totals, piece["rows"], piece["high"] - piece["low"])
        if its_bulk > greatest and piece["low"] < mean_x(piece) < piece["high"]:
            greatest = its_bulk
            found = index
    return found


@compiled
def rebalance(sketch: Floats) -> None:
    """Drop the slices that have faded, and split those that have grown too bulky."""
    totals = totals_of(sketch)
    faded = FADED * totals["row_squares"] / totals["rows"]
    for index in range(totals["slices"] - 1, -1, -1):
        if slice_of(sketch, index)["rows"] < faded and totals["slices"] > 1:
            _remove(sketch, index)
    _survey(sketch)
    for _ in range(_SPLITS_AT_ONCE):
        index = _most_in_need_of_splitting(sketch)
        if index >= 0:
            _split(sketch, index)
            restore_capacity(sketch)
    wait = max(_FEWEST_BETWEEN, int(effective_rows(totals) / _REBALANCES_BEHIND))
    totals["next_rebalance"] = totals["count"] + wait
