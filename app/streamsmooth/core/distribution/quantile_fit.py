"""One quantile's curve through the slices, with the penalty that best predicts a slice that is left out."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.empirical import Distributions, excess_loss, quantile_of
from streamsmooth.core.distribution.pinball import (
    FINAL_ITERATIONS,
    ITERATIONS,
    OwnQuantiles,
    Spline,
    improve,
    median_near,
    own_quantiles,
    snap_to_atoms,
    spline_for,
)
from streamsmooth.jit.decorators import compiled, inlined

# The penalties that are tried fall by this step, from a straight line to a curve through every slice.
_PENALTY_STEP = 8.0
_PENALTIES = 12
_LEAST_PENALTY = 1e-9
_NO_PENALTY = 1e-24  # the last to be tried, which lets even the closest slices differ
_FIRST_ITERATIONS = 6  # the first penalty has no curve to start from
_LEAST_OPTIMISM = 1.5  # times the gap between held-out and fitted loss: at 1, cross-validation is too wiggly
# A slice with so many rows beyond its quantile knows that well. Fitting it then gains by chance at most
# so many times the mean gain, though its neighbours cannot predict it, as at a step or for discrete x.
_WELL_KNOWN = 5
_MOST_OPTIMISM = 12


class QuantileFit(NamedTuple):
    """A quantile's curve at the slices."""

    values: Floats
    loss: float
    """The cross-validated one."""
    penalty: float


@inlined
def _validated_loss(
    slices: Distributions, own: OwnQuantiles, spline: Spline, curve: Floats, effect: float
) -> float:
    """The loss of a curve, plus its optimism, which dependence multiplies."""
    total = 0.0
    for index, value in enumerate(own.values):
        probability, knot = own.probabilities[index], own.knots[index]
        fitted = excess_loss(slices, index, probability, value, knot, curve[index])
        held_out = excess_loss(slices, index, probability, value, knot, value - spline.misses[index])
        count = slices.counts[index]
        optimism = max(_LEAST_OPTIMISM, effect) * count * (held_out - fitted)
        if count * min(probability, 1 - probability) >= _WELL_KNOWN:
            noise = probability * (1 - probability) * max(own.sparsity[index], own.usual_sparsity)
            optimism = min(optimism, _MOST_OPTIMISM * noise)
        total += count * fitted + optimism
    return total


@compiled
def fit_quantile(slices: Distributions, probability: float, effect: float, base: Floats) -> QuantileFit:
    """The curve whose penalty predicts best, for rows with this design effect.

    What is smoothed is its departure from `base`: zeros, or a better known curve of the same shape.
    """
    size = slices.x.size
    if size < 3:
        values = np.empty(size)
        for index in range(size):
            values[index], _ = quantile_of(slices, index, probability)
        return QuantileFit(values, 0.0, 0.0)
    own = own_quantiles(slices, np.full(size, probability))
    spline = spline_for(slices.x)
    curve = np.empty(size)
    count = 0.0
    for index in range(size):
        curve[index] = median_near(own.values, index)
        count += slices.counts[index]
    best = QuantileFit(curve.copy(), np.inf, 0.0)
    for step in range(_PENALTIES - 1, -2, -1):
        penalty = _LEAST_PENALTY * _PENALTY_STEP**step if step >= 0 else _NO_PENALTY
        penalty *= count / own.usual_sparsity
        times = _FIRST_ITERATIONS if step == _PENALTIES - 1 else ITERATIONS
        improve(slices, own, spline, base, penalty, curve, times)
        loss = _validated_loss(slices, own, spline, curve, effect)
        if loss <= best.loss:
            best = QuantileFit(curve.copy(), loss, penalty)
    improve(slices, own, spline, base, best.penalty, best.values, FINAL_ITERATIONS)
    snap_to_atoms(slices, own, best.values)
    return best
