"""The sketch of y given x: slices of the axis, each with a line and a digest of the residuals from it.

A digest is a sorted list of centroids, small in the tails and larger in the middle, as in a t-digest. Taking
residuals from a sloped line keeps a steep curve from smearing them. A few atoms, which are much-repeated
values of y such as 0 and a turbine's rated power, are counted apart and so stay exact.

Nothing in the sketch depends on which quantiles will be read from it.
"""

from typing import Any, TypeAlias

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import borrowing, compiled, portable
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.vectors import prefetch
from streamsmooth.jit.views import part_of, viewer

SLICES = 64
"""As many as a curve with a few bends needs. One more exists for a moment, until two are joined."""
CENTROIDS = 48
"""In a slice. With `SLICES`, that makes a sketch of 50 KB."""
ATOMS = 4
LATEST = 64
"""The latest values of y, among which atoms are sought. It is a power of two."""
REGIONS = 8
"""Of neighbouring slices, in each of which the dependence between rows is measured."""
RANK_CUTS = np.array([0.1, 0.5, 0.9])
"""The ranks at which it is measured, since the tails may cluster more or less than the middle."""

Slice: TypeAlias = Any
"""A view of one `SLICE` record."""
Totals: TypeAlias = Any
"""A view of one `TOTALS` record."""

_BY_CENTROID = ("<f4", (CENTROIDS,))
SLICE = np.dtype(
    [
        ("low", "<f8"),  # the range of x
        ("high", "<f8"),
        ("weight", "<f8"),  # of its centroids and atoms
        ("rows", "<f8"),  # its weight, were each row's own weight 1
        ("squares", "<f8"),  # its weight, were each row's own weight squared
        ("offset_sum", "<f8"),  # the weighted sum of x - line_x
        ("line_x", "<f8"),  # a point of the line
        ("line_y", "<f8"),
        ("slope", "<f8"),
        ("size", "<i8"),  # how many centroids are in use
        ("refit_at", "<f8"),  # the weight at which the line is fitted again
        ("atom_weights", "<f8", (ATOMS,)),
        ("residuals", *_BY_CENTROID),  # each centroid's mean, ascending, and then infinity
        ("weights", *_BY_CENTROID),
        ("offsets", *_BY_CENTROID),  # the mean of x - line_x
        ("codes", "u1", (CENTROIDS,)),  # see `centroids`
    ]
)
_BY_REGION_AND_RANK = ("<f8", (REGIONS, RANK_CUTS.size + 1))
TOTALS = np.dtype(
    [
        ("count", "<i8"),
        ("slices", "<i8"),  # how many are in use
        ("weight", "<f8"),
        ("rows", "<f8"),  # as in a slice
        ("row_squares", "<f8"),
        ("growth", "<f8"),  # multiplies each new weight, which is cheaper than fading all the old ones
        ("weight_unit", "<f8"),  # in which the rows' own weights are measured
        ("x_unit", "<f8"),  # powers of two that bring the data into the range of float32
        ("y_unit", "<f8"),
        ("foreign_rows", "<f8"),  # the rows that those units do not suit
        ("least_y", "<f8"),
        ("most_y", "<f8"),
        ("width_worth", "<f8"),  # what a unit of x adds to a slice's bulk
        ("most_bulk", "<f8"),  # to which a slice may widen
        ("next_rebalance", "<i8"),  # counts
        ("segment_end", "<i8"),
        ("cuts", "<f8", (SLICES,)),  # where each slice gives way to the next, and then infinity
        ("atoms", "<f8", (ATOMS,)),  # NaN where there is none
        ("recent", "<f8", (LATEST,)),
        ("open_squares", "<f8"),  # the squared weights of the unfinished segment
        ("open_ranks", *_BY_REGION_AND_RANK),  # its weight, between the rank cuts
        ("closed_ranks", *_BY_REGION_AND_RANK),  # that of the finished segments
        ("observed_variance", "<f8", (RANK_CUTS.size,)),  # of the segments' weight below each cut
        ("independent_variance", "<f8", (RANK_CUTS.size,)),  # what independent rows would give
    ]
)
SLICE_SIZE = SLICE.itemsize // 8
TOTALS_SIZE = TOTALS.itemsize // 8
SKETCH_SIZE = TOTALS_SIZE + (SLICES + 1) * SLICE_SIZE
_slice_view = viewer(SLICE)
_totals_view = viewer(TOTALS)

_MOST_WEIGHT = 1e12  # in all, before weights are scaled back: float32 then has room for a far heavier row


@portable
def totals_of(sketch: Floats) -> Totals:
    """The record at the start of a sketch."""
    return _totals_view(sketch)


@portable
def slice_of(sketch: Floats, index: int) -> Slice:
    """One slice of a sketch, counted from the least x."""
    return _slice_view(part_of(sketch, TOTALS_SIZE + index * SLICE_SIZE, (SLICE_SIZE,)))


@borrowing
def prefetch_slice(sketch: Floats, index: int) -> None:
    """Have the processor start to fetch a slice. Among many streams, few slices are in its cache."""
    start = TOTALS_SIZE + index * SLICE_SIZE
    for at in range(0, SLICE_SIZE + LANES - 1, LANES):
        prefetch(sketch, start + at)


@borrowing
def copy_slice(sketch: Floats, source: int, destination: int) -> None:
    numbers = part_of(sketch, TOTALS_SIZE, (SLICES + 1, SLICE_SIZE))
    for k in range(SLICE_SIZE):
        numbers[destination, k] = numbers[source, k]


@borrowing
def effective_rows(totals: Totals) -> float:
    """How many rows of equal weight the sketch's rows amount to, their own weights aside."""
    return float(totals["rows"] * (totals["rows"] / totals["row_squares"]))


@borrowing
def clear_sketch(sketch: Floats) -> None:
    for k in range(sketch.size):
        sketch[k] = 0.0


@compiled
def fade_sketch(sketch: Floats, factor: float) -> None:
    """Multiply the weight of every row so far by a factor. One of 0, or next to it, empties the sketch."""
    totals = totals_of(sketch)
    if factor * _MOST_WEIGHT < 1:
        clear_sketch(sketch)
    else:
        totals["growth"] /= factor


@compiled
def keep_weights_small(sketch: Floats) -> None:
    """Scale all weights down together, if they or the growth have come near the limit of float32."""
    totals = totals_of(sketch)
    if totals["weight"] < _MOST_WEIGHT:
        return
    factor = 2.0 ** -np.floor(np.log2(totals["weight"]))
    totals["growth"] *= factor
    totals["weight"] *= factor
    totals["foreign_rows"] *= factor
    totals["rows"] *= factor
    totals["row_squares"] *= factor * factor
    totals["open_squares"] *= factor * factor
    for cut in range(RANK_CUTS.size):
        totals["observed_variance"][cut] *= factor
        totals["independent_variance"][cut] *= factor
    for region in range(REGIONS):
        for rank in range(RANK_CUTS.size + 1):
            totals["open_ranks"][region, rank] *= factor
            totals["closed_ranks"][region, rank] *= factor
    for index in range(totals["slices"]):
        piece = slice_of(sketch, index)
        piece["weight"] *= factor
        piece["rows"] *= factor
        piece["squares"] *= factor
        piece["offset_sum"] *= factor
        piece["refit_at"] *= factor
        for atom in range(ATOMS):
            piece["atom_weights"][atom] *= factor
        for k in range(piece["size"]):
            piece["weights"][k] *= factor
