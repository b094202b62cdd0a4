"""Reads estimates and their standard errors out of a table whose blocks are all closed."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.segment_scores import unbiased_mass
from streamsmooth.core.inference.solving import blank_undetermined, coefficients, factor, packed, solve
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.lanes import LANES, Lanes, magnitude, root, spread, where
from streamsmooth.jit.vectors import Vectors, new_vectors, vectors_of

_FEWEST_BLOCKS, _FEWEST_OBSERVATIONS = 2, 4
_LEAST_SCORED_SHARE = 0.05
_LEVERAGE_IN_BLOCKS = 0.6  # found by simulation, to hold the level at the edges of two axes


class Fits(NamedTuple):
    """By term and target, or by target alone, in whole tiles. NaN is what the data do not determine."""

    value: Floats
    centre: Floats
    """The bias-corrected estimate, which the interval surrounds."""
    stderr: Floats
    blocks: Floats
    """The effective number of blocks behind the standard error."""
    effective_count: Floats
    leverage: Floats
    """About the variance of a fitted value, over that of one observation."""


_BLOCKS, _EFFECTIVE_COUNT, _LEVERAGE, _BY_TERM = range(4)
"""The rows of one array that holds all of `Fits`. The last is the first value; centres and errors follow."""


@inlined
def _named(found: Floats, terms: int) -> Fits:
    by_term = found[_BY_TERM:]
    value, centre, stderr = by_term[:terms], by_term[terms : 2 * terms], by_term[2 * terms :]
    return Fits(value, centre, stderr, found[_BLOCKS], found[_EFFECTIVE_COUNT], found[_LEVERAGE])


@borrowing
def _counts(tile: Vectors, basis: Basis) -> tuple[Lanes, Lanes]:
    """The effective numbers of blocks and of observations."""
    squared, reached = tile[basis.closed_row] * tile[basis.closed_row], tile[basis.squares_row] > 0
    return (
        where(reached, squared / tile[basis.scored_row + 1], 0),
        where(reached, squared / tile[basis.squares_row], 0),
    )


@borrowing
def _leverage(lower: Vectors, terms: int, weight: Lanes, column: Vectors) -> Lanes:
    """About the variance of the fitted value over that of one observation, which has this weight."""
    for k in range(terms):
        column[k] = int(k == 0)
    solve(lower, terms, column)
    return column[0] * weight


@borrowing
def _variance(scores: Vectors, lower: Vectors, terms: int, contrast: Floats, column: Vectors) -> Lanes:
    """c' S^-1 V S^-1 c."""
    for k in range(terms):
        column[k] = contrast[k] if k < contrast.size else 0.0
    solve(lower, terms, column)
    variance = spread(0)
    for i in range(terms):
        for j in range(i + 1):
            variance += (1 if i == j else 2) * column[i] * scores[packed(i, j)] * column[j]
    return magnitude(variance)


@compiled
def fit_regression(table: Floats, targets: int, basis: Basis, scales: Floats, contrasts: Floats) -> Fits:
    """Contrasts of beta = S^-1 T; and from the corrected fit, their centres and standard errors."""
    terms, reported, tiles = scales.size, contrasts.shape[0], tiles_of(targets)
    found, beta = np.empty((_BY_TERM + 3 * reported, tiles * LANES)), new_vectors(terms * (terms + 2))
    column, lower = beta + terms, beta + 2 * terms
    for index in range(tiles):
        tile, out = vectors_of(table) + index * basis.rows, vectors_of(found) + index
        sums, (blocks, effective) = tile + basis.closed_row, _counts(tile, basis)
        factor(basis, sums, scales, lower)
        for size, first in ((basis.terms, _BY_TERM), (terms, _BY_TERM + reported)):
            coefficients(basis, sums, lower, size, beta)
            blank_undetermined(lower, size, scales, beta, column)
            for term in range(reported):
                value = where(effective > 0, 0, np.nan)
                for k in range(reported):
                    value += contrasts[term, k] * beta[k] if contrasts[term, k] else spread(0)
                out[(first + term) * tiles] = value
        weight, scored = sums[0] / effective, tile[basis.scored_row] / sums[0]
        enough = (blocks >= _FEWEST_BLOCKS) & (effective >= _FEWEST_OBSERVATIONS)
        scored = where(enough & (scored >= _LEAST_SCORED_SHARE), scored, np.nan)
        # Where a few observations decide the fit, the variance is as unsure as if the blocks were that few.
        fewer = 1 / (1 / blocks + _LEVERAGE_IN_BLOCKS * _leverage(lower, terms, weight, column))
        out[_BLOCKS * tiles], out[_EFFECTIVE_COUNT * tiles] = where(scored > 0, fewer, blocks), effective
        out[_LEVERAGE * tiles] = _leverage(lower, basis.terms, weight, column)
        for term in range(reported):
            variance = _variance(tile + basis.scores_row, lower, terms, contrasts[term], column)
            variance += 0 * out[(_BY_TERM + reported + term) * tiles]  # NaN along with the centre
            out[(_BY_TERM + 2 * reported + term) * tiles] = root(variance / scored)
    return _named(found, reported)


@compiled
def fit_density(table: Floats, targets: int, basis: Basis, total: float) -> Fits:
    """Each target's sum over the `total` weight of all observations."""
    tiles = tiles_of(targets)
    found = np.zeros((_BY_TERM + 3, tiles * LANES))
    for index in range(tiles):
        tile, out = vectors_of(table) + index * basis.rows, vectors_of(found) + index
        out[_BLOCKS * tiles], out[_EFFECTIVE_COUNT * tiles] = _counts(tile, basis)
        out[_BY_TERM * tiles] = tile[basis.closed_row] / total
        out[(_BY_TERM + 1) * tiles] = unbiased_mass(basis, tile + basis.closed_row) / total
        scored = tile[basis.scored_row] / total
        stderr = root(tile[basis.scores_row] / scored) / total
        out[(_BY_TERM + 2) * tiles] = where(scored >= _LEAST_SCORED_SHARE, stderr, np.nan)
    return _named(found, 1)
