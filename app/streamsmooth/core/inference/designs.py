"""What the places of the observations around each target allow a fit to know, whatever their y."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.solving import factor, packed, solve
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.lanes import LANES, spread, where
from streamsmooth.jit.vectors import new_vectors, vectors_of

_UNEVEN_WEIGHTS = 1.1  # the exact variance over that with every weight the same, for the default fit


@compiled
def unit_variances(table: Floats, targets: int, basis: Basis, scales: Floats, contrasts: Floats) -> Floats:
    """By term and target, about the corrected fit's variance for independent observations of variance 1."""
    terms = scales.size
    reported = contrasts.shape[0]
    tiles = tiles_of(targets)
    found = np.empty((reported, tiles * LANES))
    column = new_vectors(terms * (terms + 1))
    lower = column + terms
    for index in range(tiles):
        tile = vectors_of(table) + index * basis.rows
        factor(basis, tile + basis.closed_row, scales, lower)
        weight = tile[basis.squares_row] / tile[basis.closed_row]
        for term in range(reported):
            for k in range(terms):
                column[k] = contrasts[term, k] if k < reported else 0.0
            solve(lower, terms, column)
            variance = spread(0)
            for k in range(reported):
                variance += contrasts[term, k] * column[k]
            vectors_of(found)[term * tiles + index] = _UNEVEN_WEIGHTS * weight * variance
    return found[:, :targets]


@compiled
def least_spreads(table: Floats, targets: int, basis: Basis, scales: Floats) -> Floats:
    """By target, the least variance of an axis that the earlier axes leave unexplained, in bandwidths."""
    terms = basis.axes + 1
    found = np.empty(tiles_of(targets) * LANES)
    lower = new_vectors(terms * terms)
    for index in range(tiles_of(targets)):
        sums = vectors_of(table) + index * basis.rows + basis.closed_row
        factor(basis, sums, scales[:terms], lower)
        least = spread(np.inf)
        for term in range(1, terms):
            inverse = lower[packed(term, term)]
            variance = where(inverse > 0, scales[term] * scales[term] / (inverse * sums[0]), 0)
            least = where(variance < least, variance, least)
        vectors_of(found)[index] = least
    return found[:targets]
