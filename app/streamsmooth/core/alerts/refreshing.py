"""Brings the monitor up to date with the fit: its values, the local spreads and the anomaly threshold."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import (
    BINS,
    BINS_AN_OCTAVE,
    FIRST_OCTAVE,
    LONG_RUN,
    RESIDUAL_COUNT,
    RESIDUAL_SUM,
    SPREAD,
    VALUE,
    Monitor,
)
from streamsmooth.core.state.header import effective_size, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, monitor_columns_of, monitor_of, table_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.windows import betas_of
from streamsmooth.core.targets.mesh import Mesh, count_targets
from streamsmooth.jit.decorators import compiled, inlined, portable
from streamsmooth.jit.lanes import LANES

_FEWEST_IN_REACH = 8  # effective observations: with fewer, the fit's own error would pass for an anomaly
_FEWEST_SEEN = 100  # rows before the first threshold, and between two refreshes
_MOST_BETWEEN = 5000  # rows between two refreshes, so that the threshold follows a long stream too
_REFRESHES_BEHIND = 16  # a fit hardly moves while its count grows by one part in this many
_POOLED_ROWS = 1000  # which give a spread to about 2.5%
_POOLINGS = 8  # each widens a target's neighbourhood by one on each side
_ROUNDING = 1e-9  # of the largest value: smaller residuals are no noise
_REMEMBERED_ANOMALIES = 100  # which fix the rate to about a tenth
_TIED = 20  # times the rows to be flagged: a fuller bin at the threshold holds one repeated value


@inlined
def _pool(length: int, stride: int, residuals: Floats, rows: Floats) -> None:
    """Add their neighbours along one axis to the targets that have few rows."""
    for slab in range(0, residuals.size, length * stride):
        for first in range(slab, slab + stride):
            last = first + (length - 1) * stride
            residuals_before = residuals[first]
            rows_before = rows[first]
            for target in range(first, last + 1, stride):
                here = np.uint64(target)
                after = np.uint64(min(target + stride, last))
                residuals_here = residuals[here]
                rows_here = rows[here]
                if rows_here < _POOLED_ROWS:
                    residuals[here] += residuals_before + residuals[after]
                    rows[here] += rows_before + rows[after]
                residuals_before = residuals_here
                rows_before = rows_here


@compiled
def _spreads(mesh: Mesh, columns: Floats, kept: float) -> None:
    """Write each target's mean absolute residual, pooled until it is steady. Then fade the sums to `kept`."""
    residuals = np.empty(columns.shape[0])
    rows = np.empty(columns.shape[0])
    all_residuals = all_rows = rounding = 0.0
    for target in range(residuals.size):
        residuals[target] = columns[target, RESIDUAL_SUM]
        rows[target] = columns[target, RESIDUAL_COUNT]
        all_residuals += residuals[target]
        all_rows += rows[target]
        if _ROUNDING * abs(columns[target, VALUE]) > rounding:  # a value may be NaN
            rounding = _ROUNDING * abs(columns[target, VALUE])
        columns[target, RESIDUAL_SUM] = kept * residuals[target]
        columns[target, RESIDUAL_COUNT] = kept * rows[target]
    for _ in range(_POOLINGS):
        stride = 1
        for axis in range(mesh.sizes.size - 1, -1, -1):
            _pool(mesh.sizes[axis], stride, residuals, rows)
            stride *= mesh.sizes[axis]
    for target in range(residuals.size):
        spread = (residuals[target] + all_residuals / all_rows) / (rows[target] + 1)
        columns[target, SPREAD] = (
            spread if all_residuals > rounding * all_rows else np.inf
        )  # no noise is known


@inlined
def _threshold(monitor: Monitor, rate: float) -> float:
    """The outlyingness that the wanted share of past rows exceeded."""
    histogram = monitor["histogram"][:]
    total = 0.0
    above = 0.0
    for count in histogram:
        total += count
    if total < _FEWEST_SEEN:
        return np.inf
    wanted = rate * total
    index = BINS - 1
    while above + histogram[index] < max(wanted, 1):
        above += histogram[index]
        index -= 1
    # The tail falls about geometrically across a bin.
    inner = above + histogram[index]
    outer = max(above, 0.5)
    octaves = FIRST_OCTAVE + (index + np.log(inner / max(wanted, 1)) / np.log(inner / outer)) / BINS_AN_OCTAVE
    if histogram[index] > _TIED * max(wanted, 1):  # a tied value, which is all ordinary or all odd
        octaves = FIRST_OCTAVE + (index + 3) / BINS_AN_OCTAVE
    for index in range(BINS):  # the early rows were judged by poorer fits and spreads, so they fade
        histogram[index] *= min(
            np.sqrt(monitor["refreshed"] / monitor["seen"]), _REMEMBERED_ANOMALIES / wanted
        )
    # Until one anomaly is to be expected, go beyond the oddest row so far as far as a t(3) tail would.
    return float(np.exp2(octaves) / min(wanted, 1) ** (1 / 3))


@portable
def is_stale(state: Floats) -> bool:
    """Whether enough rows have come for the fit to have moved."""
    monitor = monitor_of(state)
    step = min(effective_size(header_of(state)) / _REFRESHES_BEHIND, _MOST_BETWEEN)
    return bool(monitor["on"] and monitor["seen"] - monitor["refreshed"] >= max(_FEWEST_SEEN, step))


@compiled
def refresh(state: Floats, basis: Basis, rules: Rules) -> None:
    """Refresh the monitor, at a window boundary. The long-run curve stays where it was."""
    header = header_of(state)
    monitor = monitor_of(state)
    mesh = mesh_of(state, rules)
    table = table_of(state, basis)
    betas = betas_of(state, basis, rules)
    columns = monitor_columns_of(state, count_targets(mesh))
    monitor["peak"] = 0.0
    for target in range(columns.shape[0]):
        tile = target // LANES
        lane = target % LANES
        value = betas[0, target]
        mass = table[tile, basis.open_row, lane] + table[tile, basis.closed_row, lane]
        if basis.regression and not mass * mass > _FEWEST_IN_REACH * table[tile, basis.squares_row, lane]:
            value = np.nan
        if np.isnan(columns[target, LONG_RUN]):
            columns[target, LONG_RUN] = value
        columns[target, VALUE] = value
        monitor["peak"] = max(monitor["peak"], value)
    if basis.regression:
        # The early residuals, from poorer fits and with no spread yet to cap them, fade quickly.
        fresh = monitor["seen"] - monitor["refreshed"]
        _spreads(mesh, columns, np.exp(-fresh * max(2 / max(monitor["seen"], 1), 1 / effective_size(header))))
    if rules.anomaly_rate:
        monitor["threshold"] = _threshold(monitor, rules.anomaly_rate)
    monitor["refreshed"] = monitor["seen"]
