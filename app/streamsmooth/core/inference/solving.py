"""Solves S beta = T in every lane, and says which coefficients the data determine.

S is factored as L D L' in the order of rising degree, so the leading block of the factor serves the
reported fit and the whole serves its bias correction. A monomial that the earlier ones already explain
is dropped. A coefficient is determined when no polynomial that vanishes on the data involves it.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sums.basis import Basis
from streamsmooth.jit.decorators import borrowing, compiled
from streamsmooth.jit.lanes import count, magnitude, where
from streamsmooth.jit.vectors import Vectors

_EXPLAINED = 1e-10  # a share of a monomial's own sum of squares that rounding alone could leave
_VANISHING = 1e-24  # a mean square, in bandwidths, that rounding alone could leave
_INVOLVED = 1e-6  # a smaller coefficient, in a polynomial that vanishes on the data, is rounding


@compiled
def rescaling(basis: Basis, h: Floats, unit: Floats) -> Floats:
    """For each monomial, the factor that turns it from units into bandwidths."""
    scales = np.empty(basis.powers.shape[0])
    for term in range(scales.size):
        scales[term] = 1.0
        for axis in range(basis.axes):
            for _ in range(basis.powers[term, axis]):
                scales[term] *= unit[axis] / h[axis]
    return scales


@borrowing
def packed(i: int, j: int) -> int:
    """Where the entry (i, j) of a lower triangle is kept. `packed(n, 0)` is the size of one with n rows."""
    return (i * (i + 1) >> 1) + j


@borrowing
def factor(basis: Basis, sums: Vectors, scales: Floats, lower: Vectors) -> None:
    """Write L below the diagonal of `lower` and 1 / D on it, which is 0 for a dropped monomial."""
    pairs = basis.pairs
    for i in range(scales.size):
        own = pivot = sums[pairs[i, i]]
        for j in range(i):  # L D
            entry = sums[pairs[i, j]]
            for k in range(j):
                entry -= lower[packed(i, k)] * lower[packed(j, k)]
            lower[packed(i, j)] = entry
        for j in range(i):
            entry = lower[packed(i, j)]
            lower[packed(i, j)] = entry * lower[packed(j, j)]
            pivot -= entry * lower[packed(i, j)]
        kept = (pivot > _EXPLAINED * own) & (own * scales[i] * scales[i] > _VANISHING * sums[0])
        lower[packed(i, i)] = where(kept, 1 / pivot, 0)


@borrowing
def _back_substitute(lower: Vectors, terms: int, vector: Vectors) -> None:
    """Multiply a vector, in place, by the inverse of L'."""
    for i in range(terms - 2, -1, -1):
        for k in range(i + 1, terms):
            vector[i] -= lower[packed(k, i)] * vector[k]


@borrowing
def solve(lower: Vectors, terms: int, vector: Vectors) -> None:
    """Multiply a vector, in place, by the inverse of the leading `terms` rows and columns of S."""
    for i in range(1, terms):
        for k in range(i):
            vector[i] -= lower[packed(i, k)] * vector[k]
    for i in range(terms):
        vector[i] *= lower[packed(i, i)]
    _back_substitute(lower, terms, vector)


@borrowing
def coefficients(basis: Basis, sums: Vectors, lower: Vectors, terms: int, beta: Vectors) -> None:
    """Write the fit on the leading monomials, with 0 for a dropped one."""
    for term in range(terms):
        beta[term] = sums[basis.responses[term]]
    solve(lower, terms, beta)


@borrowing
def blank_undetermined(lower: Vectors, terms: int, scales: Floats, beta: Vectors, scratch: Vectors) -> None:
    """Set to NaN the coefficients that the data do not determine."""
    for dropped in range(terms):
        absent = lower[packed(dropped, dropped)] == 0
        if count(absent):
            for term in range(dropped + 1):
                scratch[term] = int(term == dropped)
            _back_substitute(lower, dropped + 1, scratch)
            for term in range(dropped + 1):
                involved = magnitude(scratch[term]) * scales[dropped] > _INVOLVED * scales[term]
                beta[term] = where(absent & involved, np.nan, beta[term])
