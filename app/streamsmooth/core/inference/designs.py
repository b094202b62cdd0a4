"""What the places of the observations around each target allow a fit to know, whatever their y."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.solving import factor, packed
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.lanes import LANES, spread, where
from streamsmooth.jit.vectors import new_vectors, vectors_of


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
