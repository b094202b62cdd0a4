"""The order and sizes of the sections in a stream's state, which is one array of float64.

    warming up  header | buffer | its times | zeros
    warmed up   header | buffer | its times | zeros | positions | table | anchors | cells | sketch | monitor

With `weight`, the times and the cells are each followed by their weights, and the zeros by the total weight.
A monitor that judges rows by a density is followed by a copy of its values. A stream that counts zeros may
never warm up, so it has its monitor from the start.

A stream buffers one window, or its warm-up. So a batch costs one small write for each observation however
many streams it mixes, and the way that batches are cut cannot change a result.

Each stream carries its own layout, so streams of one estimator may differ in their capacities.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import judges_by_density, monitor_size
from streamsmooth.core.distribution.sketch import SKETCH_SIZE
from streamsmooth.core.state.header import HEADER
from streamsmooth.core.state.rules import Rules, is_monitored
from streamsmooth.core.state.zeros import ZEROS_SIZE
from streamsmooth.core.summary.cells import GROUPS
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.lanes import LANES


def _padded(size: int) -> int:
    """A section's size rounded up, so that the next starts on a cache line."""
    return tiles_of(size) * LANES


BUFFER_AT = _padded(HEADER.itemsize // 8)


class Layout(NamedTuple):
    """A stream's capacities and the start of each section, in numbers. The header has these same fields."""

    size: int
    buffer_capacity: int
    position_capacity: int = 0
    """Of each axis."""
    tiles: int = 0
    """Of targets."""
    anchor_capacity: int = 0
    """Of each axis; 0 without a summary."""
    positions_at: int = 0
    table_at: int = 0
    anchors_at: int = 0
    cells_at: int = 0
    sketch_at: int = 0
    monitor_at: int = 0
    """0 while a stream has none."""


def _front_size(rules: Rules, buffer_capacity: int) -> int:
    """The numbers up to the end of the zeros and the total weight."""
    buffer = buffer_capacity * (rules.columns + rules.timed + rules.weighted)
    return BUFFER_AT + buffer + ZEROS_SIZE * rules.counts_zeros + 2 * rules.weighted


def warmup_layout(rules: Rules, buffer_capacity: int) -> Layout:
    """The layout of a stream that only buffers."""
    size = _front_size(rules, buffer_capacity)
    if rules.counts_zeros and is_monitored(rules):
        return Layout(size + monitor_size(rules), buffer_capacity, monitor_at=size)
    return Layout(size, buffer_capacity)


def full_layout(basis: Basis, rules: Rules, positions: int, tiles: int, anchors: int) -> Layout:
    """A warmed-up stream's layout, with room for so many positions an axis, tiles, and anchors an axis."""
    sections = (
        _front_size(rules, rules.window),
        rules.axes * positions,
        tiles * basis.rows * LANES,
        2 * rules.axes * anchors,  # each anchor's position and count
        GROUPS * anchors**rules.axes * (1 + rules.columns + 2 * rules.weighted),
        SKETCH_SIZE if rules.sketched else 0,
        monitor_size(rules) + tiles * LANES * judges_by_density(rules) if is_monitored(rules) else 0,
    )
    *starts, size = accumulate(map(_padded, sections))
    layout = Layout(size, rules.window, positions, tiles, anchors, *starts)
    return layout if is_monitored(rules) else layout._replace(monitor_at=0)


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, as every tile then does."""
    spare = np.zeros(size + LANES - 1)
    start = -(spare.ctypes.data // 8) % LANES
    return spare[start : start + size]
