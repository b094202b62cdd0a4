"""A density's zeros on a log axis: observations that have no place on its scale, and so are only counted.

The sums and the summary describe the other observations, and the zeros' share of the mass is kept here. Rows
are taken one at a time, so batches may be cut anywhere.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import zeros_of
from streamsmooth.core.state.zeros import Zeros
from streamsmooth.core.sums.clock import NOW, advance
from streamsmooth.jit.decorators import borrowing, compiled


@borrowing
def _fade(zeros: Zeros, factor: float) -> None:
    zeros["weight"] *= factor
    zeros["whole_weight"] *= factor
    zeros["whole_squares"] *= factor * factor


@compiled
def _weigh_by_time(zeros: Zeros, half_life: float, time: float, arrival: float) -> float:
    """Fade the weights as far as a row's time moves their clock, and return that row's weight."""
    clock = zeros["clock"][:]
    before = clock[NOW]
    dated = advance(clock, np.full(1, time), half_life, arrival)[0]
    if clock[NOW] > before > -np.inf:
        _fade(zeros, np.exp2((before - clock[NOW]) / half_life))
    return float(np.exp2((dated - clock[NOW]) / half_life)) if dated > -np.inf else 1.0


@borrowing
def _weigh(state: Floats, rules: Rules, zero: bool, time: float, weight: float) -> None:
    """Add a row with its own weight to the weights of a stream that forgets, or is weighted."""
    header = header_of(state)
    zeros = zeros_of(state, rules)
    if not zeros["whole_weight"]:  # a new stream, or one that was stored before zeros were counted
        zeros["whole_weight"] = header["mass"] + header["buffered"]
        for part in range(header["clock"].size):
            zeros["clock"][part] = header["clock"][part]
    if rules.timed:
        weight *= _weigh_by_time(zeros, rules.half_life, time, header["seen"])
    elif rules.half_life:
        _fade(zeros, np.exp2(-1 / rules.half_life))
    zeros["weight"] += weight * zero
    zeros["whole_weight"] += weight
    zeros["whole_squares"] += weight * weight


@borrowing
def count_if_zero(state: Floats, rules: Rules, x: Floats, row: int, time: float, weight: float) -> bool:
    """Take a row into the zeros' share, and say whether it is a zero: one whose logarithm is -inf."""
    zero = False
    for axis in range(rules.axes):
        zero |= x[row, axis] == -np.inf
    if rules.half_life or rules.weighted:
        _weigh(state, rules, zero, time, weight)
    zeros_of(state, rules)["count"] += zero
    return zero
