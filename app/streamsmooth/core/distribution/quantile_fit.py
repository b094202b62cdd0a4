"""One quantile's curve through the slices: penalised quantile regression on their distribution functions.

The pinball loss of a slice is a known function of the curve's value there. Iterated least squares, in which a
slice weighs as the secant of that loss's slope, minimises the sum of the losses plus a spline's penalty. The
penalty is chosen by leaving out one slice at a time.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.distribution.empirical import Distributions, excess_loss, quantile_of, share_below
from streamsmooth.core.distribution.spline import leave_one_out, smooth, spline_scratch
from streamsmooth.core.sorting import order_statistic
from streamsmooth.jit.decorators import borrowing, compiled, inlined

# The penalties that are tried fall by this step, from a straight line to a curve through every slice.
_PENALTY_STEP = 8.0
_PENALTIES = 12
_LEAST_PENALTY = 1e-9
_NO_PENALTY = 1e-24  # the last to be tried, which lets even the closest slices differ
# Iterations: each penalty starts from the last one's curve, and so needs few.
_FIRST_ITERATIONS = 6
_ITERATIONS = 2
_FINAL_ITERATIONS = 4
_LEAST_OPTIMISM = 1.5  # times the gap between held-out and fitted loss: at 1, cross-validation is too wiggly
# A slice with so many rows beyond its quantile knows that well. Fitting it then gains by chance at most
# so many times the mean gain, though its neighbours cannot predict it, as at a step or for discrete x.
_WELL_KNOWN = 20
_MOST_OPTIMISM = 8
_SOFTENING = 0.3  # standard errors of a slice's quantile, over which the loss's kink is rounded off
_SPARSITY_REACH = 1.5  # standard errors to each side, over which the quantile function's slope is taken
_ATOM_SPARSITY = 1e-4  # of the usual one: a slice whose quantile is an atom all but pins the curve
_ATOM_ROWS = 2.5  # a step of more rows than this is an atom, and not one row
_SNAP = 1e-3  # of the usual sparsity: a curve this near to an atom is on it
_SURE_ERRORS = 2  # standard errors of rank, and rows that would be expected beyond the atom otherwise
_UNDERSMOOTHING = 1 / 4  # of the penalty, for an interval, which must cover the bias too
_POOLED_SLICES = 2  # on each side, over which leverages are averaged
_CLOSEST = 1e-6  # of the span: a gap between slices is no less, and no more than the span


class _Quantiles(NamedTuple):
    """Each slice's own quantile, and what it takes to weigh it."""

    probabilities: Floats
    values: Floats
    knots: Integers
    """The knot at or before each value."""
    softening: Floats
    sparsity: Floats
    """The slope of the quantile function, which is one over the density."""
    usual_sparsity: float


class _Spline(NamedTuple):
    """The knots' spacing, and the arrays that each fit writes."""

    gaps: Floats
    inverse_gaps: Floats
    slack: Floats
    scratch: Floats
    misses: Floats
    leverages: Floats


class QuantileFit(NamedTuple):
    """A quantile's curve at the slices."""

    values: Floats
    loss: float
    """The cross-validated one."""
    penalty: float


@borrowing
def _median_near(values: Floats, index: int) -> float:
    """The median of the three values that are nearest to an index."""
    middle = min(max(index, 1), values.size - 2)
    left, own, right = values[middle - 1], values[middle], values[middle + 1]
    return float(max(min(left, own), min(max(left, own), right)))


@borrowing
def _is_step(slices: Distributions, index: int, knot: int) -> bool:
    return bool(slices.knots[index, knot] == slices.knots[index, knot + 1])


@compiled
def _own_quantiles(slices: Distributions, probabilities: Floats) -> _Quantiles:
    size = slices.x.size
    values, softening, slopes = np.empty(size), np.empty(size), np.empty(size)
    knots = np.empty(size, np.int64)
    logs = counted = 0.0
    for index, probability in enumerate(probabilities):
        count = slices.counts[index]
        values[index], knots[index] = quantile_of(slices, index, probability)
        error = np.sqrt(probability * (1 - probability) / count)
        softening[index] = _SOFTENING * min(error, probability, 1 - probability)
        reach = _SPARSITY_REACH * max(error, 1 / count)
        low, high = max(probability - reach, 0.0), min(probability + reach, 1.0)
        slopes[index] = (quantile_of(slices, index, high)[0] - quantile_of(slices, index, low)[0]) / (
            high - low
        )
        if slopes[index] > 0:
            logs += count * np.log(slopes[index])
            counted += count
    usual = np.exp(logs / counted) if counted else 1.0
    sparsity = np.empty(size)
    for index, knot in enumerate(knots):
        rows = (slices.shares[index, knot + 1] - slices.shares[index, knot]) * slices.counts[index]
        on_atom = _is_step(slices, index, int(knot)) and rows > _ATOM_ROWS
        sparsity[index] = max(0.0 if on_atom else _median_near(slopes, index), _ATOM_SPARSITY * usual)
    return _Quantiles(probabilities, values, knots, softening, sparsity, usual)


@compiled
def _spline_for(x: Floats) -> _Spline:
    """Gaps are measured in a span that far slices do not stretch, so that one list of penalties serves."""
    gaps, inverse_gaps = np.zeros(x.size), np.zeros(x.size)
    for i in range(x.size - 1):
        gaps[i] = x[i + 1] - x[i]
    span = order_statistic(gaps[:-1], (x.size - 1) // 2) * x.size
    for i in range(x.size - 1):
        gaps[i] = min(max(gaps[i] / span, _CLOSEST), 1.0) if span else 1.0
        inverse_gaps[i] = 1 / gaps[i]
    return _Spline(
        gaps, inverse_gaps, np.empty(x.size), spline_scratch(x.size), np.empty(x.size), np.empty(x.size)
    )


@compiled
def _iterate(
    slices: Distributions,
    own: _Quantiles,
    spline: _Spline,
    base: Floats,
    penalty: float,
    curve: Floats,
    times: int,
) -> None:
    """Improve a curve in place. Only its departure from `base` is penalised."""
    departures = np.empty(curve.size)
    for index in range(curve.size):
        departures[index] = own.values[index] - base[index]
    for _ in range(times):
        for index in range(curve.size):
            share = share_below(slices, index, curve[index], own.knots[index])
            run = abs(curve[index] - own.values[index]) + own.softening[index] * own.sparsity[index]
            rise = abs(share - own.probabilities[index]) + own.softening[index]
            spline.slack[index] = penalty * run / (slices.counts[index] * rise)
        smooth(spline.gaps, spline.inverse_gaps, departures, spline.slack, spline.scratch, curve)
        for index in range(curve.size):
            curve[index] += base[index]
    leave_one_out(spline.inverse_gaps, spline.slack, spline.scratch, spline.misses, spline.leverages)


@inlined
def _validated_loss(
    slices: Distributions, own: _Quantiles, spline: _Spline, curve: Floats, effect: float
) -> float:
    """The loss of a curve, plus its optimism, which dependence multiplies."""
    total = 0.0
    for index, value in enumerate(own.values):
        probability, knot = own.probabilities[index], own.knots[index]
        fitted = excess_loss(slices, index, probability, value, knot, curve[index])
        held_out = excess_loss(slices, index, probability, value, knot, value - spline.misses[index])
        count = slices.counts[index]
        optimism = count * (held_out - fitted)
        if count * min(probability, 1 - probability) >= _WELL_KNOWN:
            noise = probability * (1 - probability) * max(own.sparsity[index], own.usual_sparsity)
            optimism = min(optimism, _MOST_OPTIMISM * noise)
        total += count * fitted + max(_LEAST_OPTIMISM, effect) * optimism
    return total


@borrowing
def _is_surely_within(slices: Distributions, index: int, knot: int, probability: float) -> bool:
    """Whether a slice's rows leave no doubt that its quantile lies between a knot and the next."""
    count = slices.counts[index]
    below, up_to = slices.shares[index, knot], slices.shares[index, knot + 1]
    return bool(
        count * min(probability, 1 - probability) >= _SURE_ERRORS
        and probability - below >= _SURE_ERRORS * np.sqrt(max(below * (1 - below), 0.0) / count)
        and up_to - probability >= _SURE_ERRORS * np.sqrt(max(up_to * (1 - up_to), 0.0) / count)
    )


@inlined
def _snap_to_atoms(slices: Distributions, own: _Quantiles, curve: Floats) -> None:
    """Put the curve on a slice's atom where it is all but there, or where the rows leave no doubt."""
    for index, value in enumerate(own.values):
        knot = int(own.knots[index])
        if _is_step(slices, index, knot) and _is_surely_within(slices, index, knot, own.probabilities[index]):
            curve[index] = value
            continue
        nearest = _SNAP * own.usual_sparsity
        fitted = curve[index]
        for knot in range(0, slices.sizes[index], 2):
            distance = abs(fitted - slices.knots[index, knot])
            if distance < nearest and _is_step(slices, index, knot):
                curve[index] = slices.knots[index, knot]
                nearest = distance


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
    own = _own_quantiles(slices, np.full(size, probability))
    spline = _spline_for(slices.x)
    curve = np.empty(size)
    count = 0.0
    for index in range(size):
        curve[index] = _median_near(own.values, index)
        count += slices.counts[index]
    best = QuantileFit(curve.copy(), np.inf, 0.0)
    for step in range(_PENALTIES - 1, -2, -1):
        penalty = _LEAST_PENALTY * _PENALTY_STEP**step if step >= 0 else _NO_PENALTY
        penalty *= count / own.usual_sparsity
        times = _FIRST_ITERATIONS if step == _PENALTIES - 1 else _ITERATIONS
        _iterate(slices, own, spline, base, penalty, curve, times)
        loss = _validated_loss(slices, own, spline, curve, effect)
        if loss <= best.loss:
            best = QuantileFit(curve.copy(), loss, penalty)
    _iterate(slices, own, spline, base, best.penalty, best.values, _FINAL_ITERATIONS)
    _snap_to_atoms(slices, own, best.values)
    return best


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


@compiled
def quantile_limits(
    slices: Distributions, probability: float, effect: float, fit: QuantileFit, z: float
) -> Floats:
    """An interval's limits: the curves of the quantiles that lie z standard errors of rank to either side.

    The result has a row for the lower and for the upper, and a third that is 1 where both ranks exist.
    """
    size = slices.x.size
    limits, zeros = np.ones((3, size)), np.zeros(size)
    curve = fit.values.copy()
    spline = _spline_for(slices.x) if size >= 3 else _spline_for(np.arange(3.0))
    penalty = fit.penalty * _UNDERSMOOTHING
    if size >= 3:
        _iterate(
            slices,
            _own_quantiles(slices, np.full(size, probability)),
            spline,
            zeros,
            penalty,
            curve,
            _ITERATIONS,
        )
    errors = _rank_errors(slices, probability, effect, spline.leverages if size >= 3 else np.ones(size))
    for side in range(2):
        ranks = np.empty(size)
        for index in range(size):
            rank = probability + (2 * side - 1) * z * errors[index]
            limits[2, index] *= 0 < rank < 1
            ranks[index] = min(max(rank, probability / 100), 1 - (1 - probability) / 100)
            limits[side, index] = curve[index] if size >= 3 else quantile_of(slices, index, ranks[index])[0]
        if size >= 3:
            own = _own_quantiles(slices, ranks)
            _iterate(slices, own, spline, zeros, penalty, limits[side], _FINAL_ITERATIONS)
            _snap_to_atoms(slices, own, limits[side])
    return limits
