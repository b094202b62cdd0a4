"""The regression paper's stopping rule: did a window move beta by less than the tolerance?"""

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled
from streamsmooth.core.lanes import LANES
from streamsmooth.core.solving import blank_undetermined, coefficients, factor


@compiled
def current_betas(table: Floats, targets: int, basis: Basis, scales: Floats, total: float) -> Floats:
    """Each target's coefficients, shaped (targets, terms). A density's is its value."""
    betas, sums = np.empty((targets, basis.terms)), np.empty(basis.sums)
    lower, scratch = np.empty((basis.terms, basis.terms)), np.empty(basis.terms)
    for target in range(targets):
        tile, lane = target // LANES, target % LANES
        for k in range(basis.sums):
            sums[k] = table[tile, basis.open_row + k, lane] + table[tile, basis.closed_row + k, lane]
        if basis.regression:
            factor(basis, sums, scales, lower)
            coefficients(basis, sums, lower, basis.terms, betas[target])
            blank_undetermined(lower, basis.terms, scales, betas[target], scratch)
        else:
            betas[target, 0] = sums[0] / total
    return betas


@compiled
def moved_less(before: Floats, after: Floats, basis: Basis, unit: Floats, tolerance: float) -> bool:
    """Whether some target is supported, and at each that is, beta moved by less in the data's own units."""
    supported = False
    for target in range(after.shape[0]):
        squared = 0.0
        for term in range(basis.terms):
            if not np.isnan(after[target, term]):
                step, supported = after[target, term] - before[target, term], True
                for axis in range(basis.axes):
                    for _ in range(basis.powers[term, axis]):
                        step /= unit[axis]
                squared += step * step
        if not np.sqrt(squared) < tolerance:
            return False
    return supported
