"""The regression paper's stopping rule: did a window move beta by less than the tolerance?"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.solving import blank_undetermined, coefficients, factor
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.vectors import new_vectors, vectors_of


@compiled
def current_betas(table: Floats, targets: int, basis: Basis, scales: Floats, total: float) -> Floats:
    """Each target's coefficients, shaped (terms, whole tiles of targets). A density's is its value."""
    tiles = tiles_of(targets)
    terms = scales.size
    betas = np.empty((basis.terms, tiles * LANES))
    sums = new_vectors(basis.sums + terms * (terms + 2))
    beta = sums + basis.sums
    scratch = beta + terms
    lower = beta + 2 * terms
    for index in range(tiles):
        tile = vectors_of(table) + index * basis.rows
        for k in range(basis.sums):
            sums[k] = tile[basis.open_row + k] + tile[basis.closed_row + k]
        if basis.regression:
            factor(basis, sums, scales, lower)
            coefficients(basis, sums, lower, basis.terms, beta)
            blank_undetermined(lower, basis.terms, scales, beta, scratch)
        else:
            beta[0] = sums[0] / total
        for term in range(basis.terms):
            vectors_of(betas)[term * tiles + index] = beta[term]
    return betas


@compiled
def moved_less(before: Floats, after: Floats, basis: Basis, unit: Floats, tolerance: float) -> bool:
    """Whether some target is supported, and at each that is, beta moved by less in the data's own units."""
    supported = False
    for target in range(after.shape[1]):
        squared = 0.0
        for term in range(basis.terms):
            if not np.isnan(after[term, target]):
                step = after[term, target] - before[term, target]
                supported = True
                for axis in range(basis.axes):
                    for _ in range(basis.powers[term, axis]):
                        step /= unit[axis]
                squared += step * step
        if not np.sqrt(squared) < tolerance:
            return False
    return supported
