"""Folds observations into one stream's sums, each window with its own bandwidth and weight."""

import numpy as np

from streamsmooth.core.accumulator import accumulate
from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined, portable
from streamsmooth.core.convergence import current_betas, moved_less
from streamsmooth.core.scores import SHORTEST_BLOCK, block_end, close_block
from streamsmooth.core.solving import rescaling
from streamsmooth.core.state import Header, Layout, header_of, held_of, mesh_of, summary_of, table_of
from streamsmooth.core.summary import summarise
from streamsmooth.core.targets import count_below, count_of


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
    return float(volume(h, h, basis) ** (1 - layout.ell) * float(count) ** -layout.nu)


@compiled
def count_beyond(header: Header, axes: int, rows: Floats, counts: Floats, weight: float) -> None:
    """Add the weight of the rows outside the targets' box to the stream's tally."""
    box = header["box"]
    for i in range(rows.shape[0]):
        for axis in range(axes):
            if not box[0, axis] <= rows[i, axis] <= box[1, axis]:
                header["beyond"] += weight * (counts[i] if counts.size else 1)
                break


@compiled
def end_block(state: Floats, basis: Basis, layout: Layout) -> None:
    """Score the unfinished block and start the next."""
    header = header_of(state)
    targets, scales = count_of(mesh_of(state, header, basis, layout)), _scales(header, basis)
    close_block(
        table_of(state, basis, layout), targets, basis, scales, header["open_weight"], header["weight"]
    )
    header["open_weight"], header["block_end"] = 0.0, block_end(header["folded"], SHORTEST_BLOCK)


@inlined
def _scales(header: Header, basis: Basis) -> Floats:
    return rescaling(basis, header["bandwidth"][:], header["unit"][:])


@compiled
def _fold_window(state: Floats, basis: Basis, layout: Layout, rows: Floats) -> None:
    header, table, each_once = header_of(state), table_of(state, basis, layout), rows.reshape(-1)[:0]
    mesh, h, end = (
        mesh_of(state, header, basis, layout),
        header["bandwidth"][:],
        header["folded"] + layout.window,
    )
    for axis in range(basis.axes):
        h[axis] = header["scale"][axis] * float(end) ** -header["rate"]
        header["log_bandwidths"][axis] += rows.shape[0] * np.log(h[axis])
    unit, weight = (
        (header["unit"][:], 1.0) if basis.regression else (h, density_weight(h, basis, layout, end))
    )
    if not basis.regression:
        count_beyond(header, basis.axes, rows, each_once, weight)
    while rows.shape[0]:
        size = min(rows.shape[0], header["block_end"] - header["folded"])
        accumulate(table, mesh, basis, rows[:size], each_once, h, unit, weight / volume(h, unit, basis))
        rows = rows[size:]
        header["folded"] += size
        header["weight"] += size * weight
        header["open_weight"] += size * weight
        if header["folded"] == header["block_end"]:
            end_block(state, basis, layout)


@compiled
def _betas(state: Floats, basis: Basis, layout: Layout) -> Floats:
    header = header_of(state)
    targets, scales = count_of(mesh_of(state, header, basis, layout)), _scales(header, basis)
    return current_betas(table_of(state, basis, layout), targets, basis, scales, header["weight"])


@compiled
def fold_windows(state: Floats, basis: Basis, layout: Layout, rows: Floats) -> None:
    """Add whole windows to the sums. The last may be unfinished if nothing more is folded after it."""
    header = header_of(state)
    for start in range(0, rows.shape[0], layout.window):
        window = rows[start : start + layout.window]
        if layout.tolerance and window.shape[0] == layout.window:
            before = _betas(state, basis, layout)
            _fold_window(state, basis, layout, window)
            after = _betas(state, basis, layout)
            header["converged"] = moved_less(before, after, basis, header["unit"][:], layout.tolerance)
        else:
            _fold_window(state, basis, layout, window)


@compiled
def fold_held(state: Floats, basis: Basis, layout: Layout) -> None:
    """Move a settled stream's held observations into its sums and its summary."""
    header = header_of(state)
    rows = held_of(state, layout.columns, header["held"])
    fold_windows(state, basis, layout, rows)
    if layout.anchors:
        summarise(summary_of(state, header, basis, layout), rows)
    header["held"] = 0


@compiled
def is_served(state: Floats, basis: Basis, layout: Layout) -> bool:
    """Whether the targets that the held observations call for all exist."""
    header = header_of(state)
    rows, mesh = held_of(state, layout.columns, header["held"]), mesh_of(state, header, basis, layout)
    served = True
    for axis in range(basis.axes):
        least, most = header["served"][0, axis], header["served"][1, axis]
        for i in range(rows.shape[0]):
            served &= (least <= rows[i, axis]) & (rows[i, axis] <= most)
        if served and header["on_values"][axis]:
            for i, index in enumerate(count_below(mesh, axis, rows, 0.0)):
                served &= mesh.positions[axis, index] == rows[i, axis]
    return served
