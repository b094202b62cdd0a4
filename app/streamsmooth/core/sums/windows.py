"""Folds observations into one stream's sums, each window with its own bandwidth and weight."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.segment_scores import close_block
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.state.layout import (
    Header,
    Layout,
    effective_size,
    header_of,
    held_of,
    mesh_of,
    table_of,
)
from streamsmooth.core.sums.accumulator import accumulate
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.convergence import current_betas, moved_less
from streamsmooth.core.targets.mesh import Mesh, count_below, count_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined, portable

_SHORTEST_BLOCK = 25


@portable
def block_end(header: Header, layout: Layout) -> int:
    """Where a block that starts now ends. With forgetting, only the last few count, so they are shorter."""
    length = min(header["folded"] / 5, header["mass"] / 8 if layout.rules.half_life else np.inf)
    return int(header["folded"] + max(_SHORTEST_BLOCK, int(length)))


@portable
def volume(h: Floats, unit: Floats, basis: Basis) -> float:
    """h ** d, which divides every weight. A regression's weights may share any factor, so it is in units."""
    product = 1.0
    for axis in range(basis.axes):
        product *= h[axis] / unit[axis] if basis.regression else h[axis]
    return product


@portable
def density_weight(h: Floats, basis: Basis, layout: Layout, count: int) -> float:
    """w of equation (2.3), for the window that ends at this count."""
    return float(volume(h, h, basis) ** (1 - layout.rules.ell) * float(count) ** -layout.rules.nu)


@borrowing
def _all_within(rows: Floats, limits: Floats, axes: int) -> bool:
    outside = False
    for axis in range(axes):
        least, most = limits[0, axis], limits[1, axis]
        for i in range(rows.shape[0]):
            outside |= (rows[i, axis] < least) | (rows[i, axis] > most)
    return not outside


@borrowing
def count_beyond(header: Header, axes: int, rows: Floats, worth: Floats, weight: float) -> None:
    """Add the weight of the rows outside the targets' box to the stream's tally."""
    box = header["box"]
    for i in range(0 if _all_within(rows, box, axes) else rows.shape[0]):
        for axis in range(axes):
            if not box[0, axis] <= rows[i, axis] <= box[1, axis]:
                header["beyond"] += weight * (worth[i, 0] if worth.size else 1)
                break


@compiled
def end_block(state: Floats, basis: Basis, layout: Layout) -> None:
    """Score the unfinished block and start the next."""
    header = header_of(state)
    targets, scales = count_of(mesh_of(state, header, layout)), _scales(header, basis)
    close_block(
        table_of(state, basis, layout), targets, basis, scales, header["open_weight"], header["weight"]
    )
    header["open_weight"], header["block_end"] = 0.0, block_end(header, layout)


@inlined
def _scales(header: Header, basis: Basis) -> Floats:
    return rescaling(basis, header["bandwidth"][:], header["unit"][:])


@borrowing
def _fold_window(state: Floats, basis: Basis, layout: Layout, rows: Floats, worth: Floats) -> None:
    header, rules, table = header_of(state), layout.rules, table_of(state, basis, layout)
    mesh, h, end = (
        mesh_of(state, header, layout),
        header["bandwidth"][:],
        header["folded"] + rules.window,
    )
    size = effective_size(header) if rules.half_life and not rules.scheduled else float(end)
    for axis in range(basis.axes):
        h[axis] = header["scale"][axis] * size ** -header["rate"]
    unit, weight = (
        (header["unit"][:], 1.0) if basis.regression else (h, density_weight(h, basis, layout, end))
    )
    if not basis.regression:
        count_beyond(header, basis.axes, rows, worth, weight)
    header["block_end"] = min(header["block_end"], block_end(header, layout))  # sooner after a long silence
    while rows.shape[0]:
        count = min(rows.shape[0], header["block_end"] - header["folded"])
        accumulate(table, mesh, basis, rows[:count], worth[:count], h, unit, weight / volume(h, unit, basis))
        mass = 0.0 if worth.size else float(count)
        for i in range(min(count, worth.shape[0])):
            mass += worth[i, 0]
        for axis in range(basis.axes):
            header["log_bandwidths"][axis] += mass * np.log(h[axis])
        rows, worth = rows[count:], worth[count:]
        header["folded"] += count
        header["weight"] += mass * weight
        header["open_weight"] += mass * weight
        if header["folded"] == header["block_end"]:
            end_block(state, basis, layout)


@compiled
def betas_of(state: Floats, basis: Basis, layout: Layout) -> Floats:
    """The fit at each target, from the observations that have been folded."""
    header = header_of(state)
    targets, scales = count_of(mesh_of(state, header, layout)), _scales(header, basis)
    return current_betas(table_of(state, basis, layout), targets, basis, scales, header["weight"])


@inlined
def _fold_judging(state: Floats, basis: Basis, layout: Layout, rows: Floats, worth: Floats) -> None:
    header, before = header_of(state), betas_of(state, basis, layout)
    _fold_window(state, basis, layout, rows, worth)
    after = betas_of(state, basis, layout)
    header["converged"] = moved_less(before, after, basis, header["unit"][:], layout.rules.tolerance)


@borrowing
def fold_windows(state: Floats, basis: Basis, layout: Layout, rows: Floats, worth: Floats) -> None:
    """Add whole windows to the sums. The last may be unfinished if nothing more is folded after it."""
    for start in range(0, rows.shape[0], layout.rules.window):
        stop = start + layout.rules.window
        if layout.rules.tolerance and stop <= rows.shape[0]:
            _fold_judging(state, basis, layout, rows[start:stop], worth[start:stop])
        else:
            _fold_window(state, basis, layout, rows[start:stop], worth[start:stop])


@compiled
def _on_targets(mesh: Mesh, axis: int, rows: Floats) -> bool:
    found = True
    for i, index in enumerate(count_below(mesh, axis, rows, 0.0)):
        found &= index < mesh.sizes[axis] and mesh.positions[axis, index] == rows[i, axis]
    return found


@borrowing
def is_served(state: Floats, basis: Basis, layout: Layout) -> bool:
    """Whether the targets that the held observations call for all exist."""
    header = header_of(state)
    rows, mesh = held_of(state, layout.columns, header["held"]), mesh_of(state, header, layout)
    served = _all_within(rows, header["served"], basis.axes)
    for axis in range(basis.axes):
        if served and header["on_values"][axis]:
            served = _on_targets(mesh, axis, rows)
    return served
