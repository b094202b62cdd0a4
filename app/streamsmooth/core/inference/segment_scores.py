"""Segment scores: a variance that holds for dependent observations, in bounded memory.

A stream is cut into ever longer segments. When one ends, its score at a target is s = T_b - S_b beta,
with beta fitted to everything so far, and s s' is added to V. Like recursive residuals, these scores
are uncorrelated, but each is too small by the share of the fit that is its segment's own. `scored` adds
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
def _own_share(basis: Basis, segment: Vectors, lower: Vectors, terms: int, leverage: Vectors) -> Lanes:
    """How much of a segment's score the fit absorbs: tr(A^2) / tr(A) for A = S^-1 S_b."""
    for i in range(terms):
        for j in range(terms):
            leverage[i * terms + j] = segment[basis.pairs[i, j]]
        solve(lower, terms, leverage + i * terms)
    trace = squared = spread(0)
    for i in range(terms):
        trace += leverage[i * terms + i]
        for j in range(terms):
            squared += leverage[i * terms + j] * leverage[j * terms + i]
    return where((trace > 0) & (squared < trace), squared / trace, 1)


@borrowing
def _score_regression(basis: Basis, segment: Vectors, sums: Vectors, scales: Floats, score: Vectors) -> Lanes:
    """Write a segment's score, and return the weight that it speaks for. Scratch space follows `score`."""
    terms = scales.size
    beta = score + terms
    lower = score + 2 * terms
    leverage = score + terms * (terms + 2)
    factor(basis, sums, scales, lower)
    coefficients(basis, sums, lower, terms, beta)
    for i in range(terms):
        residual = segment[basis.responses[i]]
        for j in range(terms):
            residual -= segment[basis.pairs[i, j]] * beta[j]
        score[i] = where(segment[0] > 0, residual, 0)
    return segment[0] * (1 - _own_share(basis, segment, lower, terms, leverage))


@borrowing
def _close_tile(
    tile: Vectors, basis: Basis, scales: Floats, weight: float, total: float, score: Vectors
) -> None:
    """`close_segment` for one tile's targets."""
    segment = tile + basis.open_row
    sums = tile + basis.closed_row
    if basis.regression and not count(segment[0] > 0):
        return
    for k in range(basis.sums):
        sums[k] += segment[k]
    if basis.regression:
        tile[basis.scored_row] += _score_regression(basis, segment, sums, scales, score)
    else:
        share = weight / total if total else 1.0
        tile[basis.scored_row] += weight * (1 - share)
        score[0] = unbiased_mass(basis, segment) - unbiased_mass(basis, sums) * share
    tile[basis.segment_squares_row] += segment[0] * segment[0]
    for i in range(scales.size if basis.regression else 1):
        for j in range(i + 1):
            tile[basis.scores_row + packed(i, j)] += score[i] * score[j]
    for k in range(basis.sums):
        segment[k] = 0


@compiled
def close_segment(
    table: Floats, targets: int, basis: Basis, scales: Floats, weight: float, total: float
) -> None:
    """Score the unfinished segment at each target and move its sums to the finished ones.

    A density also needs the `weight` of the segment's observations and the `total` of all, near or far.
    """
    scratch = new_vectors(2 * scales.size * (scales.size + 1))
    for index in range(tiles_of(targets)):
        tile = vectors_of(table) + index * basis.rows
        if scales.size == 3:  # the default on one axis: a size that is known unrolls the loops
            _close_tile(tile, basis, part_of(scales, 0, (3,)), weight, total, scratch)
        else:
            _close_tile(tile, basis, scales, weight, total, scratch)
