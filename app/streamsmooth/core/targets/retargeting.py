"""Moves a stream's targets, and rebuilds sums from its summary."""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.segment_scores import close_block
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.state.layout import Layout, header_of, mesh_of, summary_of, table_of, usual_weight
from streamsmooth.core.summary.samples import sample_of
from streamsmooth.core.sums.accumulator import accumulate
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.windows import block_end, count_beyond, density_weight, volume
from streamsmooth.core.targets.mesh import Mesh, count_of, place, tiles_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.vectors import vectors_of


@borrowing
def _clear(table: Floats, basis: Basis) -> None:
    for tile in range(table.shape[0]):
        for row in range(basis.axes, basis.rows):
            vectors_of(table)[tile * basis.rows + row] = 0


@compiled
def lay_out(state: Floats, basis: Basis, layout: Layout, planned: Mesh) -> None:
    """Give the stream these targets. Its sums are left as they are."""
    header = header_of(state)
    mesh = mesh_of(state, header, layout)
    for axis, size in enumerate(planned.sizes):
        for i in range(layout.positions):
            mesh.positions[axis, i] = planned.positions[axis, i]
        mesh.sizes[axis] = size
        header["box"][0, axis], header["box"][1, axis] = (
            mesh.positions[axis, 0],
            mesh.positions[axis, size - 1],
        )
    place(table_of(state, basis, layout), mesh)


@compiled
def _fill_from_summary(state: Floats, basis: Basis, layout: Layout, h: Floats) -> None:
    """Replace the sums with the summary's, with each fold as a block."""
    header, table = header_of(state), table_of(state, basis, layout)
    rows, worth, starts = sample_of(summary_of(state, header, basis, layout).cells, usual_weight(header))
    mesh, unit = mesh_of(state, header, layout), header["unit"][:] if basis.regression else h
    scales, weight, total = rescaling(basis, h, unit), header["weight"] / header["mass"], 0.0
    _clear(table, basis)
    for fold in range(starts.size - 1):
        start, stop, its_weight = starts[fold], starts[fold + 1], 0.0
        accumulate(
            table, mesh, basis, rows[start:stop], worth[start:stop], h, unit, weight / volume(h, unit, basis)
        )
        for i in range(start, stop):
            its_weight += worth[i, 0] * weight
        total += its_weight
        if its_weight:
            close_block(table, count_of(mesh), basis, scales, its_weight, total)
    header["beyond"] = 0
    count_beyond(header, basis.axes, rows, worth, weight)


@inlined
def rebuild(state: Floats, basis: Basis, layout: Layout, h: Floats) -> None:
    """Replace all sums with those of the summary at a new bandwidth."""
    header = header_of(state)
    weight = 1.0 if basis.regression else density_weight(h, basis, layout, header["folded"])
    header["weight"], header["open_weight"] = header["mass"] * weight, 0.0
    header["block_end"] = block_end(header, layout)
    for axis in range(basis.axes):
        header["unit"][axis] = header["bandwidth"][axis] = h[axis]
        header["log_bandwidths"][axis] = header["mass"] * math.log(h[axis])
    _fill_from_summary(state, basis, layout, h)


@inlined
def _origins(mesh: Mesh, before: Mesh) -> Integers:
    """For each target, its number in the mesh before, or -1 if it is new."""
    origins, found, size = np.zeros(count_of(mesh), np.int64), np.empty(mesh.positions.shape[1], np.int64), 1
    for axis, length in enumerate(mesh.sizes):
        at, last = 0, before.sizes[axis] - 1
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
    for index in range(table.shape[0]):
        tile = vectors_of(table) + index * basis.rows
        # The unfinished block gets its share, or its score would take the rest of it for a shortfall.
        for k in range(basis.sums):
            tile[basis.open_row + k] = tile[basis.closed_row + k] * open_share
            tile[basis.closed_row + k] -= tile[basis.open_row + k]
    for target in range(table.shape[0] * LANES):
        origin = origins[min(target, origins.size - 1)]
        for row in range(basis.rows if origin >= 0 else 0):
            table[target // LANES, row, target % LANES] = old[origin // LANES, row, origin % LANES]


@compiled
def move(state: Floats, basis: Basis, layout: Layout, planned: Mesh) -> None:
    """Change targets. Those that stay keep their sums, and new ones get theirs from the summary."""
    header, table = header_of(state), table_of(state, basis, layout)
    origins, h = _origins(planned, mesh_of(state, header, layout)), np.empty(basis.axes)
    staying = 0
    for origin in origins:
        staying += origin >= 0
    if staying == origins.size == count_of(mesh_of(state, header, layout)):
        return
    old = table.copy()
    for axis in range(basis.axes):
        chosen = max(usual_bandwidth(header, axis), header["resolution"][axis])
        h[axis] = header["bandwidth"][axis] if layout.rules.scheduled else chosen
    lay_out(state, basis, layout, planned)
    _fill_from_summary(state, basis, layout, h)
    _carry_over(
        table[: tiles_of(origins.size)], basis, old, origins, header["open_weight"] / header["weight"]
    )
