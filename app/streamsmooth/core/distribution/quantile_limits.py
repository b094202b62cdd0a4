"""The interval of a quantile's curve: the curves of the quantiles that lie to either side of it in rank."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.empirical import Distributions, quantile_of
from streamsmooth.core.distribution.pinball import (
    FINAL_ITERATIONS,
    ITERATIONS,
    improve,
    own_quantiles,
    snap_to_atoms,
    spline_for,
)
from streamsmooth.core.distribution.quantile_fit import QuantileFit
from streamsmooth.jit.decorators import compiled, inlined

_UNDERSMOOTHING = 1 / 4  # of the curve's penalty, since an interval must cover the bias too
_POOLED_SLICES = 2  # on each side, over which leverages are averaged
_OUTERMOST = 1 / 100  # of a quantile's tail: a limit beyond the data is fitted here, and not published


@inlined
def _rank_errors(slices: Distributions, probability: float, effect: float, leverages: Floats) -> Floats:
    """At each slice, the standard error of the share of rows below the curve."""
    errors = np.empty(leverages.size)
    for index in range(errors.size):
        leverage = count = 0.0
        for near in range(max(index - _POOLED_SLICES, 0), min(index + _POOLED_SLICES + 1, errors.size)):
            leverage += leverages[near]
            count += slices.counts[near]
        errors[index] = np.sqrt(effect * probability * (1 - probability) * leverage / count)
    return errors


@inlined
def _ranks_beside(probability: float, errors: Floats, steps: float, borne: Floats) -> Floats:
    """The ranks that are so many standard errors away. Where there is no such rank, `borne` is set to 0."""
    ranks = np.empty(errors.size)
    for index, error in enumerate(errors):
        rank = probability + steps * error
        borne[index] *= 0 < rank < 1
        ranks[index] = min(max(rank, probability * _OUTERMOST), 1 - (1 - probability) * _OUTERMOST)
    return ranks


@inlined
def _unsmoothed_limits(slices: Distributions, probability: float, effect: float, z: float) -> Floats:
    """`quantile_limits` for one or two slices, each of which stands alone."""
    limits = np.ones((3, slices.x.size))
    errors = _rank_errors(slices, probability, effect, np.ones(slices.x.size))
    for side in range(2):
        for index, rank in enumerate(_ranks_beside(probability, errors, (2 * side - 1) * z, limits[2])):
            limits[side, index], _ = quantile_of(slices, index, rank)
    return limits


@compiled
def quantile_limits(
    slices: Distributions, probability: float, effect: float, fit: QuantileFit, z: float
) -> Floats:
    """An interval's limits at the slices, z standard errors of rank to either side of a fit.

    The result has a row for the lower and for the upper, and a third that is 1 where both ranks exist.
    """
    size = slices.x.size
    if size < 3:
        return _unsmoothed_limits(slices, probability, effect, z)
    limits = np.ones((3, size))
    flat = np.zeros(size)
    curve = fit.values.copy()
    spline = spline_for(slices.x)
    penalty = fit.penalty * _UNDERSMOOTHING
    improve(
        slices, own_quantiles(slices, np.full(size, probability)), spline, flat, penalty, curve, ITERATIONS
    )
    errors = _rank_errors(slices, probability, effect, spline.leverages)
    for side in range(2):
        own = own_quantiles(slices, _ranks_beside(probability, errors, (2 * side - 1) * z, limits[2]))
        for index in range(size):
            limits[side, index] = curve[index]
        improve(slices, own, spline, flat, penalty, limits[side], FINAL_ITERATIONS)
        snap_to_atoms(slices, own, limits[side])
    return limits
