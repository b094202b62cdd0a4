"""Solves S beta = T at one target, and says which coefficients the data determine.

S is factored as L D L' in the order of rising degree, so the leading block of the factor serves the
reported fit and the whole serves its bias correction. A monomial that the earlier ones already explain
is dropped. A coefficient is determined when no polynomial that vanishes on the data involves it.
"""

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined

_EXPLAINED = 1e-10  # a share of a monomial's own sum of squares that rounding alone could leave
_VANISHING = 1e-24  # a mean square, in bandwidths, that rounding alone could leave
_INVOLVED = 1e-6


@compiled
def rescaling(basis: Basis, h: Floats, unit: Floats) -> Floats:
    """What turns each monomial from units into bandwidths."""
    scales = np.empty(basis.powers.shape[0])
    for term in range(scales.size):
        scales[term] = 1.0
        for axis in range(basis.axes):
            for _ in range(basis.powers[term, axis]):
                scales[term] *= unit[axis] / h[axis]
    return scales


@inlined
def factor(basis: Basis, sums: Floats, scales: Floats, lower: Floats) -> None:
    """Write L below the diagonal of `lower` and 1 / D on it, which is 0 for a dropped monomial."""
    pairs = basis.pairs
    for i in range(lower.shape[0]):
        own = pivot = sums[pairs[i, i]]
        for j in range(i):
            entry = sums[pairs[i, j]]
            for k in range(j):
                entry -= lower[k, i] * lower[j, k]
            lower[j, i] = entry  # L D, kept above the diagonal
            lower[i, j] = entry * lower[j, j]
            pivot -= entry * lower[i, j]
        kept = pivot > _EXPLAINED * own and own * scales[i] * scales[i] > _VANISHING * sums[0]
        lower[i, i] = 1 / pivot if kept else 0.0


@inlined
def _back_substitute(lower: Floats, terms: int, vector: Floats) -> None:
    for i in range(terms - 2, -1, -1):
        for k in range(i + 1, terms):
            vector[i] -= lower[k, i] * vector[k]


@inlined
def solve(lower: Floats, terms: int, vector: Floats) -> None:
    """Multiply a vector, in place, by the inverse of the leading `terms` rows and columns of S."""
    for i in range(1, terms):
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
    for i in range(terms):
        vector[i] *= lower[i, i]
    _back_substitute(lower, terms, vector)


@inlined
def coefficients(basis: Basis, sums: Floats, lower: Floats, terms: int, beta: Floats) -> None:
    """Write the fit on the leading monomials, with 0 for a dropped one."""
    for term in range(terms):
        beta[term] = sums[basis.responses[term]]
    solve(lower, terms, beta)


@compiled
def blank_undetermined(lower: Floats, terms: int, scales: Floats, beta: Floats, scratch: Floats) -> None:
    """Set to NaN the coefficients that the data do not determine."""
    for dropped in range(terms):
        if lower[dropped, dropped] == 0:
            for term in range(dropped + 1):
                scratch[term] = term == dropped
            _back_substitute(lower, dropped + 1, scratch)
            for term in range(dropped + 1):
                if abs(scratch[term]) * scales[dropped] > _INVOLVED * scales[term]:
                    beta[term] = np.nan
