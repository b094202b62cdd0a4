"""Finding the atoms: values of y that repeat so often that quantiles should land on them exactly."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.centroids import (
    SINGLE,
    centroids_of,
    compress,
    copy_centroid,
    narrowed,
    set_size,
)
from streamsmooth.core.distribution.lines import line_at, mean_x
from streamsmooth.core.distribution.sketch import ATOMS, CENTROIDS, LATEST, Slice, Totals, slice_of, totals_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_FEWEST_REPEATS = 4  # among the recent values: y that is merely rounded seldom reaches it
_OUTWEIGHING = 3  # times an atom's share, for a new value to replace it, so that the two do not take turns
_SAME = 1e-5  # of the parts that a single row's y is stored in: a hundred times the rounding of float32


@inlined
def _commonest_recent(totals: Totals) -> tuple[float, int]:
    """The commonest of the recent values that is no atom, and how often it is among them."""
    recent = totals["recent"]
    value = 0.0
    most = 0
    for candidate in recent[:]:
        repeats = 0
        for k in range(LATEST):
            repeats += recent[k] == candidate
        if repeats > most and atom_index(totals, candidate) < 0:
            value = candidate
            most = repeats
    return value, most


@borrowing
def atom_index(totals: Totals, y: float) -> int:
    """Which atom a value is, or -1."""
    index = -1
    for atom in range(ATOMS):
        index = atom if totals["atoms"][atom] == y else index
    return index


@inlined
def _lightest_atom(sketch: Floats) -> tuple[int, float]:
    """The atom with the least share of the weight, and that share. An unused one comes first."""
    totals = totals_of(sketch)
    lightest = 0
    least = np.inf
    for atom in range(ATOMS):
        if np.isnan(totals["atoms"][atom]):
            return atom, 0.0
        weight = 0.0
        for index in range(totals["slices"]):
            weight += slice_of(sketch, index)["atom_weights"][atom]
        if weight < least:
            lightest = atom
            least = weight
    return lightest, least / totals["weight"]


@inlined
def _replace(piece: Slice, atom: int, old: float, new: float) -> None:
    """In one slice, turn an atom into a centroid, and give its place to the single rows of a new value."""
    centroids = centroids_of(piece)
    size = piece["size"]
    if piece["atom_weights"][atom] > 0:
        centroids.residuals[size] = narrowed(old - line_at(piece, mean_x(piece)))
        centroids.weights[size] = piece["atom_weights"][atom]
        centroids.offsets[size] = narrowed(mean_x(piece) - piece["line_x"])
        centroids.codes[size] = 0
        size = compress(centroids, size + 1, CENTROIDS - 1)
    piece["atom_weights"][atom] = 0.0
    kept = 0
    for k in range(size):
        rise = piece["slope"] * centroids.offsets[k]
        miss = piece["line_y"] + rise + centroids.residuals[k] - new
        if centroids.codes[k] & SINGLE and abs(miss) <= _SAME * (abs(rise) + abs(centroids.residuals[k])):
            piece["atom_weights"][atom] += centroids.weights[k]
        else:
            copy_centroid(centroids, k, centroids, kept)
            kept += 1
    set_size(piece, kept)


@compiled
def seek_atom(sketch: Floats) -> None:
    """Make an atom of the commonest recent value, if it is common enough to displace the lightest."""
    totals = totals_of(sketch)
    value, repeats = _commonest_recent(totals)
    if repeats < _FEWEST_REPEATS:
        return
    atom, share = _lightest_atom(sketch)
    if repeats / LATEST >= _OUTWEIGHING * share:
        for index in range(totals["slices"]):
            _replace(slice_of(sketch, index), atom, totals["atoms"][atom], value)
        totals["atoms"][atom] = value
