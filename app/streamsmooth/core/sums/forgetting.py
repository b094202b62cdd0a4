"""Exponential forgetting: an observation's weight halves with every half-life of the stream's clock.

The clock counts observations, or is the latest event time. Before a window is folded, all that the stream
holds is scaled down to the new clock, so the newest weight is always 1 and nothing can overflow.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.sketch import fade_sketch
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import (
    sketch_of,
    summary_of,
    table_of,
    times_of,
    weight_totals_of,
    weights_of,
)
from streamsmooth.core.summary.cells import fade
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.clock import NOW, advance
from streamsmooth.core.sums.weights import COUNT, SQUARE, WEIGHT, count_of
from streamsmooth.core.sums.wild_responses import has_outlived_wild_y, start_afresh
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.lanes import where
from streamsmooth.jit.vectors import vectors_of

_VANISHED = 1e-200  # a target's squared weights, well before they would lose precision


@compiled
def _fade_table(table: Floats, basis: Basis, factor: float) -> None:
    """Multiply every observation's weight in a table by a factor, and so every square by its square."""
    rows = vectors_of(table)
    for tile in range(0, table.shape[0] * basis.rows, basis.rows):
        once = where(rows[tile + basis.squares_row] * (factor * factor) <= _VANISHED, 0, factor)
        for row in range(basis.axes, basis.rows):
            its_factor = once * once if row == basis.squares_row or row > basis.scored_row else once
            rows[tile + row] = where(once > 0, rows[tile + row] * its_factor, 0)  # a sum may have overflowed


@inlined
def _fade_stream(state: Floats, basis: Basis, rules: Rules, factor: float) -> None:
    """Multiply the weight of every observation that has been folded by a factor."""
    header = header_of(state)
    _fade_table(table_of(state, basis), basis, factor)
    fade(summary_of(state, rules), factor)
    if rules.sketched:
        fade_sketch(sketch_of(state), factor)
    for axis in range(basis.axes):
        header["log_bandwidths"][axis] *= factor
    header["weight"] *= factor
    header["open_weight"] *= factor
    header["weight_outside"] *= factor
    header["mass"] *= factor
    header["mass_squares"] *= factor * factor
    if rules.weighted:
        totals = weight_totals_of(state, rules)
        totals[WEIGHT] *= factor
        totals[SQUARE] *= factor * factor


@compiled
def _forget(state: Floats, basis: Basis, rules: Rules, rows: Floats, times: Floats) -> Floats:
    """Fade a stream as far as some rows move its clock, and return how far each of them is remembered."""
    header = header_of(state)
    count = rows.shape[0]
    clock = header["clock"][:]
    weights = np.empty((count, 2))
    before = clock[NOW]
    if rules.timed:
        for i, time in enumerate(advance(clock, times, rules.half_life, header["seen"])):
            weights[i, 0] = np.exp2((time - clock[NOW]) / rules.half_life) if time > -np.inf else 1.0
    else:
        weight = 1.0
        step = np.exp2(-1 / rules.half_life)
        clock[NOW] = header["folded"] + count - 1
        for i in range(count - 1, -1, -1):
            weights[i, 0] = weight
            weight *= step
    factor = np.exp2((before - clock[NOW]) / rules.half_life) if clock[NOW] > before > -np.inf else 1.0
    if basis.regression and not rules.bandwidth_given and has_outlived_wild_y(header, rows, factor):
        start_afresh(state, rules, rows)
        factor = 0.0
    if factor < 1:
        _fade_stream(state, basis, rules, factor)
    mass = squares = 0.0
    for i in range(count):
        weights[i, 1] = weights[i, 0] * weights[i, 0]
        mass += weights[i, 0]
        squares += weights[i, 1]
    header["mass"] += mass
    header["mass_squares"] += squares
    return weights


@compiled
def _with_own_weights(fading: Floats, own: Floats, totals: Floats) -> Floats:
    """Join some rows' own weights to those of their fading, which may be empty, and add up the `totals`."""
    weights = np.empty((own.size, 3))
    for i in range(own.size):
        weights[i, COUNT] = count_of(fading, i)
        weights[i, WEIGHT] = weights[i, COUNT] * own[i]
        weights[i, SQUARE] = weights[i, WEIGHT] * weights[i, WEIGHT]
        totals[WEIGHT] += weights[i, WEIGHT]
        totals[SQUARE] += weights[i, SQUARE]
    return weights


@inlined
def weigh_rows(state: Floats, basis: Basis, rules: Rules, rows: Floats, source: Floats) -> Floats:
    """Move the clock past some rows that are about to be folded, and return their `sums.weights`.

    `source` is the state that has buffered them, with their times and their own weights.
    """
    if rules.half_life:
        weights = _forget(state, basis, rules, rows, times_of(source, rules))
    else:
        header = header_of(state)
        header["mass"] += rows.shape[0]
        header["mass_squares"] += rows.shape[0]
        weights = np.empty((0, 2))
    if rules.weighted:
        return _with_own_weights(weights, weights_of(source, rules), weight_totals_of(state, rules))
    return weights
