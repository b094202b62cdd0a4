"""Fits at targets whose observations are many, but hardly spread in some direction.

Axes that move together leave the rows on a thin ridge, or on a few points of a lattice, which most targets
miss. The slope across the ridge is then noise or rounding. So the fit keeps only the principal directions in
which the rows do spread, and its interval allows for a slope across as steep as the slopes along.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.inference.bands import MOST_LEVERAGE
from streamsmooth.core.inference.fits import FEWEST_SEGMENTS, LEAST_SCORED_SHARE
from streamsmooth.core.sums.basis import Basis
from streamsmooth.jit.lanes import LANES

ROUNDING_SPREAD = 1e-5
"""A variance in bandwidths, below which a direction is spanned by little but the rounding of readings."""
_COLLINEAR = 1e-10  # the least eigenvalue of the axes' correlations that a float32's rounding cannot explain
_INVOLVED = 0.01  # of a direction's square: an axis with less has all but no part in it


class Neighbourhoods(NamedTuple):
    """By target, the sums as weighted moments of the monomials, which are measured in bandwidths."""

    points: Floats
    means: Floats
    """Of every monomial but the constant."""
    covariances: Floats
    mean_y: Floats
    covariances_with_y: Floats
    counts: Floats
    """The effective number of observations."""
    segments: Floats
    """The effective number of segments."""
    score_products: Floats
    """The variance of the means of y times each monomial; NaN with too few segments."""


def neighbourhoods(
    table: Floats, targets: Integers, basis: Basis, scales: Floats, widths: Floats
) -> Neighbourhoods:
    """The moments at these targets, which observations must have reached. `widths` has the bandwidths."""
    rows = table[targets // LANES, :, targets % LANES]
    weight = rows[:, basis.closed_row]
    sums = rows[:, basis.closed_row :] / weight[:, None]
    products = np.outer(scales, scales)
    moments = sums[:, basis.pairs] * products
    responses = sums[:, basis.responses] * scales
    means = moments[:, 0, 1:]
    segments = weight**2 / rows[:, basis.segment_squares_row]
    scored = rows[:, basis.scored_row]
    scored = np.where((segments >= FEWEST_SEGMENTS) & (scored >= LEAST_SCORED_SHARE * weight), scored, np.nan)
    scores = np.empty_like(moments)
    later, earlier = np.tril_indices(scales.size)
    scores[:, later, earlier] = scores[:, earlier, later] = rows[
        :, basis.scores_row : basis.scores_row + later.size
    ]
    return Neighbourhoods(
        points=rows[:, : basis.axes] / widths,
        means=means,
        covariances=moments[:, 1:, 1:] - means[:, :, None] * means[:, None],
        mean_y=responses[:, 0],
        covariances_with_y=responses[:, 1:] - means * responses[:, :1],
        counts=weight**2 / rows[:, basis.squares_row],
        segments=segments,
        score_products=scores * products / (weight * scored)[:, None, None],
    )


class ReducedFit(NamedTuple):
    """A local polynomial in the directions that the observations span. The first index is the target."""

    value: Floats
    coefficients: Floats
    """Of every monomial but the constant."""
    weights: Floats
    """Of each monomial's mean product with y, in the value."""
    leverage: Floats
    """The variance of the value, over that of one observation."""
    offset: Floats
    """How far the observations lie from the target, in the directions that were dropped."""
    undetermined: Flags
    """Whether each monomial but the constant has a part in a dropped direction."""


def reduced_fit(around: Neighbourhoods, terms: int) -> ReducedFit:
    """The fit on the leading monomials, without the directions in which a slope is worth under half a row."""
    means = around.means[:, : terms - 1]
    spreads, directions = np.linalg.eigh(around.covariances[:, : terms - 1, : terms - 1])
    kept = spreads > np.maximum(1 / (MOST_LEVERAGE * around.counts[:, None]), ROUNDING_SPREAD)
    transposed = directions.transpose(0, 2, 1)
    inverse = directions * np.where(kept, 1 / spreads, 0)[:, None] @ transposed
    dropped = directions * ~kept[:, None] @ transposed
    coefficients = np.einsum("tij,tj->ti", inverse, around.covariances_with_y[:, : terms - 1])
    pull = np.einsum("tij,tj->ti", inverse, means)
    inflation = 1 + (pull * means).sum(axis=1)
    return ReducedFit(
        value=around.mean_y - (coefficients * means).sum(axis=1),
        coefficients=coefficients,
        weights=np.column_stack([inflation, -pull]),
        leverage=inflation / around.counts,
        offset=np.einsum("tij,tj->ti", dropped, means),
        undetermined=np.einsum("tii->ti", dropped) > _INVOLVED,
    )


def standard_error(around: Neighbourhoods, corrected: ReducedFit, linear: ReducedFit) -> Floats:
    """The corrected fit's, with the unknown change in the dropped directions as a second source of error."""
    variance = np.einsum("ti,tij,tj->t", corrected.weights, around.score_products, corrected.weights)
    steepness = (linear.coefficients**2).sum(axis=1)
    steepness = np.maximum(steepness, np.average(steepness, weights=around.counts))
    return np.asarray(np.sqrt(abs(variance) + steepness * (corrected.offset**2).sum(axis=1)))


def are_collinear(around: Neighbourhoods) -> bool:
    """Whether all these observations lie on one oblique line or plane."""
    axes = around.points.shape[1]
    places = around.points - around.points[0] + around.means[:, :axes]
    places -= places.mean(axis=0)
    covariance = places.T @ places / len(places) + around.covariances[:, :axes, :axes].mean(axis=0)
    varying = np.diag(covariance) > _COLLINEAR
    deviations = np.sqrt(np.diag(covariance)[varying])
    correlations = covariance[np.ix_(varying, varying)] / np.outer(deviations, deviations)
    return bool((np.linalg.eigvalsh(correlations) < _COLLINEAR).any())
