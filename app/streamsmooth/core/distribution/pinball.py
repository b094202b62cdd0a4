"""Penalised quantile regression on the slices' distribution functions, at one penalty.

The pinball loss of a slice is a known function of the curve's value there. Iterated least squares, in which a
slice weighs as the secant of that loss's slope, minimises the sum of the losses plus a spline's penalty.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.distribution.empirical import Distributions, quantile_of, share_below
from streamsmooth.core.distribution.spline import leave_one_out, smooth, spline_scratch
from streamsmooth.core.sorting import order_statistic
from streamsmooth.jit.decorators import borrowing, compiled, inlined

ITERATIONS = 2
"""Those that a curve needs when it starts from that of a nearby penalty."""
FINAL_ITERATIONS = 4
"""Those after which a curve no longer moves by a noticeable part of its error."""

_SOFTENING = 0.3  # standard errors of a slice's quantile, over which the loss's kink is rounded off
_SPARSITY_REACH = 1.5  # standard errors to each side, over which the quantile function's slope is taken
_ATOM_SPARSITY = 1e-4  # of the usual one: a slice whose quantile is an atom all but pins the curve
_ATOM_ROWS = 2.5  # a step of more rows than this is an atom, and not one row
_SNAP = 1e-3  # of the usual sparsity: a curve this near to an atom is on it
_SURE_ERRORS = 2  # standard errors of rank, and rows that would be expected beyond the atom otherwise
_CLOSEST = 1e-6  # of the span: a gap between slices is no less, and no more than the span


class OwnQuantiles(NamedTuple):
    """Each slice's own quantile, and what it takes to weigh it."""

    probabilities: Floats
    values: Floats
    knots: Integers
    """The knot at or before each value."""
    softening: Floats
    sparsity: Floats
    """The slope of the quantile function, which is one over the density."""
    usual_sparsity: float


class Spline(NamedTuple):
    """The knots' spacing, and the arrays that each fit writes."""

    gaps: Floats
    inverse_gaps: Floats
    slack: Floats
    scratch: Floats
    misses: Floats
    leverages: Floats


@borrowing
def median_near(values: Floats, index: int) -> float:
    """The median of the three values that are nearest to an index."""
    middle = min(max(index, 1), values.size - 2)
    left, own, right = values[middle - 1], values[middle], values[middle + 1]
    return float(max(min(left, own), min(max(left, own), right)))


@borrowing
def _is_step(slices: Distributions, index: int, knot: int) -> bool:
    """Whether a slice's distribution function rises straight up from this knot."""
    return bool(slices.knots[index, knot] == slices.knots[index, knot + 1])


@compiled
def own_quantiles(slices: Distributions, probabilities: Floats) -> OwnQuantiles:
    """Each slice's quantile at its own probability."""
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
        sparsity[index] = max(0.0 if on_atom else median_near(slopes, index), _ATOM_SPARSITY * usual)
    return OwnQuantiles(probabilities, values, knots, softening, sparsity, usual)


@compiled
def spline_for(x: Floats) -> Spline:
    """Gaps are measured in a span that far slices do not stretch, so that one list of penalties serves."""
    gaps, inverse_gaps = np.zeros(x.size), np.zeros(x.size)
    for i in range(x.size - 1):
        gaps[i] = x[i + 1] - x[i]
    span = order_statistic(gaps[:-1], (x.size - 1) // 2) * x.size
    for i in range(x.size - 1):
        gaps[i] = min(max(gaps[i] / span, _CLOSEST), 1.0) if span else 1.0
        inverse_gaps[i] = 1 / gaps[i]
    return Spline(
        gaps, inverse_gaps, np.empty(x.size), spline_scratch(x.size), np.empty(x.size), np.empty(x.size)
    )


@compiled
def improve(
    slices: Distributions,
    own: OwnQuantiles,
    spline: Spline,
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


@borrowing
def _is_atom(slices: Distributions, own: OwnQuantiles, index: int, knot: int) -> bool:
    """Whether a knot is a value that repeats, in its slice or as other slices' quantile, and no lone row."""
    rows = (slices.shares[index, knot + 1] - slices.shares[index, knot]) * slices.counts[index]
    sharing = 0
    for other in range(own.values.size):
        sharing += other != index and own.values[other] == slices.knots[index, knot]
    return _is_step(slices, index, knot) and bool(rows > _ATOM_ROWS or sharing > 0)


@inlined
def snap_to_atoms(slices: Distributions, own: OwnQuantiles, curve: Floats) -> None:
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
            if distance < nearest and _is_atom(slices, own, index, knot):
                curve[index] = slices.knots[index, knot]
                nearest = distance
