"""Brings a stream's watch up to date with its fit: the values, the local spreads and the threshold."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import (
    BINS,
    BINS_AN_OCTAVE,
    FIRST_OCTAVE,
    LONG_RUN,
    SIZED,
    SIZES,
    SPREAD,
    VALUE,
    Tally,
    columns_of,
    tally_of,
)
from streamsmooth.core.state.layout import Layout, effective_size, header_of, mesh_of, table_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.windows import betas_of
from streamsmooth.core.targets.mesh import Mesh, count_of
from streamsmooth.jit.decorators import compiled, inlined, portable
from streamsmooth.jit.lanes import LANES

_FEWEST_IN_REACH = 8
_FEWEST_SEEN = 100
_POOLED_ROWS, _POOLINGS = 1000, 8
_REMEMBERED_ANOMALIES = 100
_TIED = 20


@inlined
def _pool(length: int, stride: int, sizes: Floats, rows: Floats) -> None:
    """Add their neighbours along one axis to the targets that have few rows."""
    for block in range(0, sizes.size, length * stride):
        for first in range(block, block + stride):
            last = first + (length - 1) * stride
            size_before, rows_before = sizes[first], rows[first]
            for target in range(first, last + 1, stride):
                here, after = np.uint64(target), np.uint64(min(target + stride, last))
                size_here, rows_here = sizes[here], rows[here]
                if rows_here < _POOLED_ROWS:
                    sizes[here] += size_before + sizes[after]
                    rows[here] += rows_before + rows[after]
                size_before, rows_before = size_here, rows_here


@compiled
def _spreads(mesh: Mesh, columns: Floats, kept: float) -> None:
    """The local mean of absolute residuals, over as wide a neighbourhood as it takes to be steady."""
    sizes, rows = np.empty(columns.shape[0]), np.empty(columns.shape[0])
    all_sizes = all_rows = rounding = 0.0
    for target in range(sizes.size):
        sizes[target], rows[target] = columns[target, SIZES], columns[target, SIZED]
        all_sizes, all_rows = all_sizes + sizes[target], all_rows + rows[target]
        rounding = (
            1e-9 * abs(columns[target, VALUE]) if 1e-9 * abs(columns[target, VALUE]) > rounding else rounding
        )
        columns[target, SIZES], columns[target, SIZED] = kept * sizes[target], kept * rows[target]
    for _ in range(_POOLINGS):
        stride = 1
        for axis in range(mesh.sizes.size - 1, -1, -1):
            _pool(mesh.sizes[axis], stride, sizes, rows)
            stride *= mesh.sizes[axis]
    for target in range(sizes.size):
        spread = (sizes[target] + all_sizes / all_rows) / (rows[target] + 1)
        columns[target, SPREAD] = spread if all_sizes > rounding * all_rows else np.inf  # no noise is known


@inlined
def _threshold(tally: Tally, rate: float) -> float:
    """The oddness that the wanted share of past rows exceeded."""
    histogram, total, above = tally["histogram"][:], 0.0, 0.0
    for count in histogram:
        total += count
    if total < _FEWEST_SEEN:
        return np.inf
    wanted, index = rate * total, BINS - 1
    while above + histogram[index] < max(wanted, 1):
        above, index = above + histogram[index], index - 1
    # The tail falls about geometrically across a bin.
    inner, outer = above + histogram[index], max(above, 0.5)
    octaves = FIRST_OCTAVE + (index + np.log(inner / max(wanted, 1)) / np.log(inner / outer)) / BINS_AN_OCTAVE
    if histogram[index] > _TIED * max(wanted, 1):  # a tied value, which is all ordinary or all odd
        octaves = FIRST_OCTAVE + (index + 3) / BINS_AN_OCTAVE
    for index in range(BINS):  # the early rows were judged by poorer fits and spreads, so they fade
        histogram[index] *= min(np.sqrt(tally["refreshed"] / tally["seen"]), _REMEMBERED_ANOMALIES / wanted)
    # Until one anomaly is to be expected, go beyond the oddest row so far as far as a t(3) tail would.
    return float(np.exp2(octaves) / min(wanted, 1) ** (1 / 3))


@portable
def is_stale(state: Floats, layout: Layout) -> bool:
    """Whether enough rows have come for the fit to have moved."""
    tally, step = tally_of(state[layout.watching.at :]), min(effective_size(header_of(state)) / 16, 5000)
    return bool(tally["on"] and tally["seen"] - tally["refreshed"] >= max(_FEWEST_SEEN, step))


@compiled
def refresh(state: Floats, basis: Basis, layout: Layout) -> None:
    """Call it at a window boundary. The long-run curve stays where it was."""
    header, tally = header_of(state), tally_of(state[layout.watching.at :])
    mesh, table, betas = (
        mesh_of(state, header, layout),
        table_of(state, basis, layout),
        betas_of(state, basis, layout),
    )
    columns, tally["peak"] = columns_of(state, layout.watching, count_of(mesh)), 0.0
    for target in range(columns.shape[0]):
        tile, lane, value = target // LANES, target % LANES, betas[0, target]
        mass = table[tile, basis.open_row, lane] + table[tile, basis.closed_row, lane]
        if basis.regression and not mass * mass > _FEWEST_IN_REACH * table[tile, basis.squares_row, lane]:
            value = np.nan
        if np.isnan(columns[target, LONG_RUN]):
            columns[target, LONG_RUN] = value
        columns[target, VALUE], tally["peak"] = value, max(tally["peak"], value)
    if basis.regression:
        # The early residuals, from poorer fits and with no spread yet to cap them, fade quickly.
        fresh = tally["seen"] - tally["refreshed"]
        _spreads(mesh, columns, np.exp(-fresh * max(2 / max(tally["seen"], 1), 1 / effective_size(header))))
    if layout.watching.rate:
        tally["threshold"] = _threshold(tally, layout.watching.rate)
    tally["refreshed"] = tally["seen"]
