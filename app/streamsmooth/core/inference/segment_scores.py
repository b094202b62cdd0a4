"""Block scores: a variance that holds for dependent observations, in bounded memory.

A stream is cut into ever longer blocks. When one ends, its score at a target is s = T_b - S_b beta,
with beta fitted to everything so far, and s s' is added to V. Like recursive residuals, these scores
are uncorrelated, but each is too small by the share of the fit that is its block's own. `scored` adds
up the weight that they do speak for, and V times (all weight / scored) estimates the variance of T.
"""

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.solving import coefficients, factor, packed, solve
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import borrowing, compiled
from streamsmooth.jit.lanes import Lanes, count, spread, where
from streamsmooth.jit.vectors import Vectors, new_vectors, vectors_of
from streamsmooth.jit.views import part_of


@borrowing
def unbiased_mass(basis: Basis, sums: Vectors) -> Lanes:
    """A density's sum under the fourth-order kernel K(u) (1 - sum of (u^2 / mu_2 - 1) / (kurtosis - 1))."""
    excess = spread(0)
    for axis in range(1, basis.axes + 1):
        excess += sums[basis.pairs[axis, axis]] / basis.kernel_variance - sums[0]
    return sums[0] - excess / (basis.kernel_kurtosis - 1)


@borrowing
def _own_share(basis: Basis, block: Vectors, lower: Vectors, terms: int, leverage: Vectors) -> Lanes:
    """tr(A^2) / tr(A) for A = S^-1 S_b: how much of a block's score the fit absorbs."""
    for i in range(terms):
        for j in range(terms):
            leverage[i * terms + j] = block[basis.pairs[i, j]]
        solve(lower, terms, leverage + i * terms)
    trace = squared = spread(0)
    for i in range(terms):
        trace += leverage[i * terms + i]
        for j in range(terms):
            squared += leverage[i * terms + j] * leverage[j * terms + i]
    return where((trace > 0) & (squared < trace), squared / trace, 1)


@borrowing
def _score_regression(basis: Basis, block: Vectors, sums: Vectors, scales: Floats, score: Vectors) -> Lanes:
    """Write the score, which room to work in follows, and return the weight that it speaks for."""
    terms = scales.size
    beta, lower, leverage = score + terms, score + 2 * terms, score + terms * (terms + 2)
    factor(basis, sums, scales, lower)
    coefficients(basis, sums, lower, terms, beta)
    for i in range(terms):
        residual = block[basis.responses[i]]
        for j in range(terms):
            residual -= block[basis.pairs[i, j]] * beta[j]
        score[i] = where(block[0] > 0, residual, 0)
    return block[0] * (1 - _own_share(basis, block, lower, terms, leverage))


@borrowing
def _close_tile(
    tile: Vectors, basis: Basis, scales: Floats, weight: float, total: float, score: Vectors
) -> None:
    block, sums = tile + basis.open_row, tile + basis.closed_row
    if basis.regression and not count(block[0] > 0):
        return
    for k in range(basis.sums):
        sums[k] += block[k]
    if basis.regression:
        tile[basis.scored_row] += _score_regression(basis, block, sums, scales, score)
    else:
        share = weight / total if total else 1.0
        tile[basis.scored_row] += weight * (1 - share)
        score[0] = unbiased_mass(basis, block) - unbiased_mass(basis, sums) * share
    tile[basis.scored_row + 1] += block[0] * block[0]
    for i in range(scales.size if basis.regression else 1):
        for j in range(i + 1):
            tile[basis.scores_row + packed(i, j)] += score[i] * score[j]
    for k in range(basis.sums):
        block[k] = 0


@compiled
def close_block(
    table: Floats, targets: int, basis: Basis, scales: Floats, weight: float, total: float
) -> None:
    """Score the unfinished block at each target and move its sums to the finished ones.

    A density also needs the `weight` of the block's observations and the `total` of all, near or far.
    """
    room = new_vectors(2 * scales.size * (scales.size + 1))
    for index in range(tiles_of(targets)):
        tile = vectors_of(table) + index * basis.rows
        if scales.size == 3:  # the default on one axis: a size that is known unrolls the loops
            _close_tile(tile, basis, part_of(scales, 0, (3,)), weight, total, room)
        else:
            _close_tile(tile, basis, scales, weight, total, room)
