"""Exponential forgetting: an observation's weight halves with every half-life of the stream's clock.

The clock counts observations, or is the latest event time. Before a window is folded, all that the stream
holds is scaled down to the new clock, so the newest weight is always 1 and nothing can overflow.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.layout import Layout, header_of, summary_of, table_of
from streamsmooth.core.summary.cells import fade
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.clock import NOW, advance
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.lanes import where
from streamsmooth.jit.vectors import vectors_of

_VANISHED = 1e-200  # a target's squared weights, well before they would lose precision


@compiled
def _fade_table(table: Floats, basis: Basis, factor: float) -> None:
    rows = vectors_of(table)
    for tile in range(0, table.shape[0] * basis.rows, basis.rows):
        once = where(rows[tile + basis.squares_row] * (factor * factor) <= _VANISHED, 0, factor)
        for row in range(basis.axes, basis.rows):
            rows[tile + row] *= once * once if row == basis.squares_row or row > basis.scored_row else once


@compiled
def _forget(state: Floats, basis: Basis, layout: Layout, count: int, times: Floats) -> Floats:
    header = header_of(state)
    clock, worth = header["clock"][:], np.empty((count, 2))
    before = clock[NOW]
    if layout.rules.timed:
        for i, time in enumerate(advance(clock, times, layout.rules.half_life)):
            worth[i, 0] = np.exp2((time - clock[NOW]) / layout.rules.half_life) if time > -np.inf else 1.0
    else:
        weight, step, clock[NOW] = 1.0, np.exp2(-1 / layout.rules.half_life), header["folded"] + count - 1
        for i in range(count - 1, -1, -1):
            worth[i, 0], weight = weight, weight * step
    if clock[NOW] > before > -np.inf:
        factor = np.exp2((before - clock[NOW]) / layout.rules.half_life)
        _fade_table(table_of(state, basis, layout), basis, factor)
        fade(summary_of(state, header, basis, layout), factor)
        for axis in range(basis.axes):
            header["log_bandwidths"][axis] *= factor
        header["weight"] *= factor
        header["open_weight"] *= factor
        header["beyond"] *= factor
        header["mass"] *= factor
        header["mass_squares"] *= factor * factor
    mass = squares = 0.0
    for i in range(count):
        worth[i, 1] = worth[i, 0] * worth[i, 0]
        mass, squares = mass + worth[i, 0], squares + worth[i, 1]
    header["mass"] += mass
    header["mass_squares"] += squares
    return worth


@inlined
def age(state: Floats, basis: Basis, layout: Layout, count: int, times: Floats) -> Floats:
    """Move the clock past `count` rows that are about to be folded, and return what they are worth.

    That is each row's weight and its square, or no rows at all when nothing is forgotten.
    """
    if layout.rules.half_life:
        return _forget(state, basis, layout, count, times)
    header = header_of(state)
    header["mass"] += count
    header["mass_squares"] += count
    return np.empty((0, 2))
