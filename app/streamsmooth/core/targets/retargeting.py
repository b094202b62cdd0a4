"""Moves a stream's targets, and rebuilds sums from its summary."""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.segment_scores import close_segment
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.state.header import header_of, usual_weight
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, summary_of, table_of, total_weights
from streamsmooth.core.summary.samples import binned_rows
from streamsmooth.core.sums.accumulator import accumulate
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.windows import density_weight, segment_end, volume, weigh_outside
from streamsmooth.core.targets.mesh import Mesh, count_targets, tiles_of, write_coordinates
from streamsmooth.core.targets.widening import MOST_WIDENINGS, WIDENING, widenings
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.vectors import vectors_of


@borrowing
def _clear(table: Floats, basis: Basis) -> None:
    """Set every sum of a table to 0, and keep the targets' coordinates."""
    for tile in range(table.shape[0]):
        for row in range(basis.axes, basis.rows):
            vectors_of(table)[tile * basis.rows + row] = 0


@compiled
def set_targets(state: Floats, basis: Basis, rules: Rules, planned: Mesh) -> None:
    """Give the stream these targets. Its sums are left as they are."""
    header = header_of(state)
    mesh = mesh_of(state, rules)
    for axis, size in enumerate(planned.sizes):
        for i in range(header["position_capacity"]):
            mesh.positions[axis, i] = planned.positions[axis, i]
        mesh.sizes[axis] = size
        header["box"][0, axis] = mesh.positions[axis, 0]
        header["box"][1, axis] = mesh.positions[axis, size - 1]
    write_coordinates(table_of(state, basis), mesh)


@compiled
def _fill_table(table: Floats, state: Floats, basis: Basis, rules: Rules, h: Floats) -> None:
    """Replace a table's sums with those of a stream's summary, with each group as a segment."""
    header = header_of(state)
    rows, weights, starts = binned_rows(summary_of(state, rules), usual_weight(header))
    mesh = mesh_of(state, rules)
    unit = header["unit"][:] if basis.regression else h
    scales = rescaling(basis, h, unit)
    weight = header["weight"] / total_weights(state, rules)[0]
    total = 0.0
    _clear(table, basis)
    for group in range(starts.size - 1):
        start = starts[group]
        stop = starts[group + 1]
        group_weight = 0.0
        accumulate(
            table,
            mesh,
            basis,
            rows[start:stop],
            weights[start:stop],
            h,
            unit,
            weight / volume(h, unit, basis),
        )
        for i in range(start, stop):
            group_weight += weights[i, 0] * weight
        total += group_weight
        if group_weight:
            close_segment(table, count_targets(mesh), basis, scales, group_weight, total)
    header["weight_outside"] = 0
    weigh_outside(header, basis.axes, rows, weights, weight)


@borrowing
def _copy_target(table: Floats, target: int, source: Floats, origin: int) -> None:
    """Give a target of a table all rows of the target `origin` of another."""
    for row in range(table.shape[1]):
        table[target // LANES, row, target % LANES] = source[origin // LANES, row, origin % LANES]


@compiled
def _fill_from_summary(state: Floats, basis: Basis, rules: Rules, h: Floats) -> None:
    """Replace the sums with the summary's, at the bandwidth h or as much wider as the cells call for."""
    table = table_of(state, basis)
    summary = summary_of(state, rules)
    mesh = mesh_of(state, rules)
    _fill_table(table, state, basis, rules, h)
    if basis.axes > 1 or not basis.regression or rules.bandwidth_given or not summary.merged[0]:
        return
    steps = widenings(summary, mesh.positions[0, : mesh.sizes[0]], basis, h[0])
    for step in range(1, MOST_WIDENINGS + 1):
        wider = table[:0]
        for target in range(steps.size):
            if steps[target] == step:
                if not wider.size:
                    wider = table.copy()
                    _fill_table(wider, state, basis, rules, np.full(1, h[0] * WIDENING**step))
                _copy_target(table, target, wider, target)


@inlined
def rebuild_sums(state: Floats, basis: Basis, rules: Rules, h: Floats) -> None:
    """Replace all sums with those of the summary at a new bandwidth."""
    header = header_of(state)
    weight = 1.0 if basis.regression else density_weight(h, basis, rules, header["folded"])
    header["weight"] = total_weights(state, rules)[0] * weight
    header["open_weight"] = 0.0
    header["segment_end"] = segment_end(header, rules)
    for axis in range(basis.axes):
        header["unit"][axis] = header["bandwidth"][axis] = h[axis]
        header["log_bandwidths"][axis] = header["mass"] * math.log(h[axis])
    _fill_from_summary(state, basis, rules, h)


@inlined
def _origins(mesh: Mesh, before: Mesh) -> Integers:
    """For each target, its number in the mesh before, or -1 if it is new."""
    origins = np.zeros(count_targets(mesh), np.int64)
    found = np.empty(mesh.positions.shape[1], np.int64)
    size = 1
    for axis, length in enumerate(mesh.sizes):
        at = 0
        last = before.sizes[axis] - 1
        for i in range(length):
            while at < last and before.positions[axis, at] < mesh.positions[axis, i]:
                at += 1
            found[i] = at if before.positions[axis, at] == mesh.positions[axis, i] else -1
        for line in range(size - 1, -1, -1):
            origin = origins[line]
            for i in range(length):
                stays = origin >= 0 and found[i] >= 0
                origins[line * length + i] = origin * before.sizes[axis] + found[i] if stays else -1
        size *= length
    return origins


@borrowing
def _carry_over(table: Floats, basis: Basis, old: Floats, origins: Integers, open_share: float) -> None:
    """Give the targets that stay their `old` sums. New ones have the summary's, as closed segments."""
    for index in range(table.shape[0]):
        tile = vectors_of(table) + index * basis.rows
        # The unfinished segment gets its share, or its score would take the rest of it for a shortfall.
        for k in range(basis.sums):
            tile[basis.open_row + k] = tile[basis.closed_row + k] * open_share
            tile[basis.closed_row + k] -= tile[basis.open_row + k]
    for target in range(table.shape[0] * LANES):
        origin = origins[min(target, origins.size - 1)]
        if origin >= 0:
            _copy_target(table, target, old, origin)


@compiled
def move_targets(state: Floats, basis: Basis, rules: Rules, planned: Mesh) -> None:
    """Change targets. Those that stay keep their sums, and new ones get theirs from the summary."""
    header = header_of(state)
    table = table_of(state, basis)
    origins = _origins(planned, mesh_of(state, rules))
    h = np.empty(basis.axes)
    staying = 0
    for origin in origins:
        staying += origin >= 0
    if staying == origins.size == count_targets(mesh_of(state, rules)):
        return
    old = table.copy()
    for axis in range(basis.axes):
        chosen = max(usual_bandwidth(header, axis), header["resolution"][axis])
        h[axis] = header["bandwidth"][axis] if rules.bandwidth_given else chosen
    set_targets(state, basis, rules, planned)
    _fill_from_summary(state, basis, rules, h)
    _carry_over(
        table[: tiles_of(origins.size)], basis, old, origins, header["open_weight"] / header["weight"]
    )
