"""Exponential forgetting: an observation's weight halves with every half-life of the stream's clock.

The clock counts observations, or is the latest event time. Before a window is folded, all that the stream
holds is scaled down to the new clock, so the newest weight is always 1 and nothing can overflow.
"""

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.lanes import LANES, if_at_most, load, spread, store
from streamsmooth.core.sorting import ascending
from streamsmooth.core.state import Layout, header_of, summary_of, table_of
from streamsmooth.core.summary import fade

_LEAP = 10  # half-lives: a step of the clock this long all but erases the stream, so it must be borne out
_WITNESSES = 2
_VANISHED = 1e-200  # a target's squared weights, well before they would lose precision


@inlined
def _first_clock(times: Floats) -> float:
    """The median of the first few known times, any one of which may be absurd."""
    known, size = np.empty(2 * _WITNESSES + 1), 0
    for time in times:
        if size < known.size and not np.isnan(time):
            known[size], size = time, size + 1
    return float(known[ascending(known[:size])[(size - 1) // 2]]) if size else -np.inf


@compiled
def advance_clock(
    clock: float, leaps: int, times: Floats, half_life: float, dated: Floats
) -> tuple[float, int]:
    """Write the time that each row counts as having, which is the clock's if it is unknown or absurd.

    Returns the new clock, and how many of the last rows were far ahead of it and not yet believed.
    """
    clock = clock if clock > -np.inf else _first_clock(times)
    for i, time in enumerate(times):
        witnesses = leaps = leaps + 1 if time > clock + _LEAP * half_life else 0
        for later in times[i + 1 : i + 1 + _WITNESSES * (leaps > 0)]:
            witnesses += later > time - _LEAP * half_life
        dated[i] = clock if np.isnan(time) or 0 < witnesses <= _WITNESSES else time
        if dated[i] > clock:
            clock, leaps = dated[i], 0
    return clock, leaps


@compiled
def _fade_table(table: Floats, basis: Basis, factor: float) -> None:
    for tile in range(0, table.size, basis.rows * LANES):
        squares = load(table, tile + basis.squares_row * LANES) * spread(factor * factor)
        once = if_at_most(squares, spread(_VANISHED), spread(0.0), spread(factor))
        for row in range(basis.axes, basis.rows):
            twice = row == basis.squares_row or row > basis.scored_row
            store(
                table, tile + row * LANES, load(table, tile + row * LANES) * (once * once if twice else once)
            )


@compiled
def age(state: Floats, basis: Basis, layout: Layout, count: int, times: Floats) -> Floats:
    """Move the clock past `count` rows that are about to be folded, and return what they are worth.

    That is each row's weight and its square, or no rows at all when nothing is forgotten.
    """
    header = header_of(state)
    if not layout.rules.half_life:
        header["mass"] += count
        header["mass_squares"] += count
        return np.empty((0, 2))
    before, dated, worth = header["clock"], np.empty(count), np.empty((count, 2))
    if layout.rules.timed:
        header["clock"], header["leaps"] = advance_clock(
            before, header["leaps"], times, layout.rules.half_life, dated
        )
    else:
        for i in range(count):
            header["clock"] = dated[i] = header["folded"] + i
    if header["clock"] > before > -np.inf:
        factor = np.exp2((before - header["clock"]) / layout.rules.half_life)
        _fade_table(table_of(state, basis, layout), basis, factor)
        fade(summary_of(state, header, basis, layout), factor)
        for axis in range(basis.axes):
            header["log_bandwidths"][axis] *= factor
        header["weight"] *= factor
        header["open_weight"] *= factor
        header["beyond"] *= factor
        header["mass"] *= factor
        header["mass_squares"] *= factor * factor
    for i in range(count):
        weight = np.exp2((dated[i] - header["clock"]) / layout.rules.half_life) if dated[i] > -np.inf else 1.0
        worth[i, 0], worth[i, 1] = weight, weight * weight
        header["mass"] += weight
        header["mass_squares"] += weight * weight
    return worth
