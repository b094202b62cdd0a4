"""Reads estimates and their standard errors out of a table whose segments are all closed."""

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

FEWEST_SEGMENTS = 2  # a variance needs two
FEWEST_OBSERVATIONS = 4  # one more than the default's corrected fit has coefficients
LEAST_SCORED_SHARE = 0.05  # with less, the variance would be scaled up from almost nothing
_LEVERAGE_IN_SEGMENTS = 0.6  # found by simulation, to hold the level at the edges of two axes


class Fits(NamedTuple):
    """Estimates by term and target, or by target alone, in whole tiles. NaN is what is undetermined."""

    value: Floats
    centre: Floats
    """The bias-corrected estimate, which the interval surrounds."""
    stderr: Floats
    segments: Floats
    """The effective number of segments behind the standard error."""
    effective_count: Floats
    leverage: Floats
    """About the variance of a fitted value, over that of one observation."""


_SEGMENTS, _EFFECTIVE_COUNT, _LEVERAGE, _BY_TERM = range(4)
"""The rows of one array that holds all of `Fits`. The last is the first value; centres and errors follow."""


@inlined
def _named(found: Floats, terms: int) -> Fits:
    """The rows of the one array that the fits are written to, by name."""
    by_term = found[_BY_TERM:]
    value = by_term[:terms]
    centre = by_term[terms : 2 * terms]
    stderr = by_term[2 * terms :]
    return Fits(value, centre, stderr, found[_SEGMENTS], found[_EFFECTIVE_COUNT], found[_LEVERAGE])


@borrowing
def _counts(tile: Vectors, basis: Basis) -> tuple[Lanes, Lanes]:
    """The effective numbers of segments and of observations."""
    squared = tile[basis.closed_row] * tile[basis.closed_row]
    reached = tile[basis.squares_row] > 0
    return (
        where(reached, squared / tile[basis.segment_squares_row], 0),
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
    """The sandwich variance c' S^-1 V S^-1 c of a contrast c of the coefficients."""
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
    terms = scales.size
    reported = contrasts.shape[0]
    tiles = tiles_of(targets)
    found = np.empty((_BY_TERM + 3 * reported, tiles * LANES))
    beta = new_vectors(terms * (terms + 2))
    column = beta + terms
    lower = beta + 2 * terms
    for index in range(tiles):
        tile = vectors_of(table) + index * basis.rows
        out = vectors_of(found) + index
        sums = tile + basis.closed_row
        segments, effective = _counts(tile, basis)
        factor(basis, sums, scales, lower)
        for size, first in ((basis.terms, _BY_TERM), (terms, _BY_TERM + reported)):
            coefficients(basis, sums, lower, size, beta)
            blank_undetermined(lower, size, scales, beta, column)
            for term in range(reported):
                value = where(effective > 0, 0, np.nan)
                for k in range(reported):
                    value += contrasts[term, k] * beta[k] if contrasts[term, k] else spread(0)
                out[(first + term) * tiles] = value
        weight = sums[0] / effective
        scored = tile[basis.scored_row] / sums[0]
        enough = (segments >= FEWEST_SEGMENTS) & (effective >= FEWEST_OBSERVATIONS)
        scored = where(enough & (scored >= LEAST_SCORED_SHARE), scored, np.nan)
        # Where a few observations decide the fit, the variance is as unsure as if the segments were that few.
        fewer = 1 / (1 / segments + _LEVERAGE_IN_SEGMENTS * _leverage(lower, terms, weight, column))
        out[_SEGMENTS * tiles] = where(scored > 0, fewer, segments)
        out[_EFFECTIVE_COUNT * tiles] = effective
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
        tile = vectors_of(table) + index * basis.rows
        out = vectors_of(found) + index
        out[_SEGMENTS * tiles], out[_EFFECTIVE_COUNT * tiles] = _counts(tile, basis)
        out[_BY_TERM * tiles] = tile[basis.closed_row] / total
        out[(_BY_TERM + 1) * tiles] = unbiased_mass(basis, tile + basis.closed_row) / total
        scored = tile[basis.scored_row] / total
        stderr = root(tile[basis.scores_row] / scored) / total
        out[(_BY_TERM + 2) * tiles] = where(scored >= LEAST_SCORED_SHARE, stderr, np.nan)
    return _named(found, 1)
