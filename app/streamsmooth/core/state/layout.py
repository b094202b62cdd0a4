"""The order and sizes of the sections in a stream's state, which is one array of float64.

    warming up  header | buffer | its times | zeros
    warmed up   header | buffer | its times | zeros | positions | table | anchors | cells | sketch | monitor

With `weight`, the times and the cells are each followed by their weights, and the zeros by the total weight.

A stream buffers one window, or its warm-up. So a batch costs one small write for each observation however
many streams it mixes, and the way that batches are cut cannot change a result.

Each stream carries its own layout, so streams of one estimator may differ in their capacities.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import COLUMNS, MONITOR_SIZE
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


def warmup_layout(rules: Rules, buffer_capacity: int) -> Layout:
    """The layout of a stream that only buffers."""
    buffer = buffer_capacity * (rules.columns + rules.timed + rules.weighted)
    records = ZEROS_SIZE * rules.counts_zeros + 2 * rules.weighted
    return Layout(BUFFER_AT + buffer + records, buffer_capacity)


def full_layout(basis: Basis, rules: Rules, positions: int, tiles: int, anchors: int) -> Layout:
    """A warmed-up stream's layout, with room for so many positions an axis, tiles, and anchors an axis."""
    sections = (
        warmup_layout(rules, rules.window).size,
        rules.axes * positions,
        tiles * basis.rows * LANES,
        2 * rules.axes * anchors,  # each anchor's position and count
        GROUPS * anchors**rules.axes * (1 + rules.columns + 2 * rules.weighted),
        SKETCH_SIZE if rules.sketched else 0,
        MONITOR_SIZE + tiles * LANES * COLUMNS if is_monitored(rules) else 0,
    )
    *starts, size = accumulate(map(_padded, sections))
    return Layout(size, rules.window, positions, tiles, anchors, *starts)


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, as every tile then does."""
    spare = np.zeros(size + LANES - 1)
    start = -(spare.ctypes.data // 8) % LANES
    return spare[start : start + size]
