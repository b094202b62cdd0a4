"""Folds observations into one stream's sums, each window with its own bandwidth and weight."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.segment_scores import close_segment
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.inference.window_noise import is_sweep, note_noise
from streamsmooth.core.state.header import Header, effective_size, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import buffer_of, mesh_of, table_of
from streamsmooth.core.summary.joining import are_tied
from streamsmooth.core.sums.accumulator import accumulate
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.sums.convergence import current_betas, moved_less
from streamsmooth.core.sums.weights import WEIGHT, count_of
from streamsmooth.core.targets.mesh import Mesh, count_below, count_targets
from streamsmooth.jit.decorators import borrowing, compiled, inlined, portable

# Segments grow with the stream, so that any dependence is at last much shorter than they are.
_SHORTEST_SEGMENT = 25  # observations, so that a stream of 50 has the two that a variance needs
_SEGMENTS_BEHIND = 5  # a segment is this many times shorter than the stream before it
_SEGMENTS_REMEMBERED = 8  # with forgetting, so many fit into what the stream remembers


@portable
def segment_end(header: Header, rules: Rules) -> int:
    """The count at which a segment that starts now ends."""
    length = min(
        header["folded"] / _SEGMENTS_BEHIND,
        header["mass"] / _SEGMENTS_REMEMBERED if rules.half_life else np.inf,
    )
    return int(header["folded"] + max(_SHORTEST_SEGMENT, int(length)))


@portable
def volume(h: Floats, unit: Floats, basis: Basis) -> float:
    """h ** d, which divides every weight. A regression's weights may share any factor, so it is in units."""
    product = 1.0
    for axis in range(basis.axes):
        product *= h[axis] / unit[axis] if basis.regression else h[axis]
    return product


@portable
def density_weight(h: Floats, basis: Basis, rules: Rules, count: int) -> float:
    """A density's weight w, of equation (2.3), for the window that ends at this count."""
    return float(volume(h, h, basis) ** (1 - rules.ell) * float(count) ** -rules.nu)


@borrowing
def _all_within(rows: Floats, limits: Floats, axes: int) -> bool:
    """Whether every row lies within the limits, which are shaped (2, axes)."""
    outside = False
    for axis in range(axes):
        least = limits[0, axis]
        most = limits[1, axis]
        for i in range(rows.shape[0]):
            outside |= (rows[i, axis] < least) | (rows[i, axis] > most)
    return not outside


@borrowing
def weigh_outside(header: Header, axes: int, rows: Floats, weights: Floats, window_weight: float) -> None:
    """Add the weight of the rows that lie outside the targets' box to the header's `weight_outside`."""
    box = header["box"]
    if _all_within(rows, box, axes):
        return
    for i in range(rows.shape[0]):
        for axis in range(axes):
            if not box[0, axis] <= rows[i, axis] <= box[1, axis]:
                header["weight_outside"] += window_weight * (weights[i, 0] if weights.size else 1)
                break


@compiled
def end_segment(state: Floats, basis: Basis, rules: Rules) -> None:
    """Score the unfinished segment and start the next."""
    header = header_of(state)
    targets = count_targets(mesh_of(state, rules))
    scales = _scales(header, basis)
    close_segment(table_of(state, basis), targets, basis, scales, header["open_weight"], header["weight"])
    header["open_weight"] = 0.0
    header["segment_end"] = segment_end(header, rules)


@inlined
def _scales(header: Header, basis: Basis) -> Floats:
    """What turns each monomial of the sums into one of the latest bandwidths."""
    return rescaling(basis, header["bandwidth"][:], header["unit"][:])


@borrowing
def _summed(weights: Floats, rows: int) -> tuple[float, float]:
    """The count and the weight of the first so many rows."""
    if not weights.size:
        return float(rows), float(rows)
    count = weight = 0.0
    for i in range(rows):
        count += count_of(weights, i)
        weight += weights[i, WEIGHT]
    return count, weight


@borrowing
def _fold_window(state: Floats, basis: Basis, rules: Rules, rows: Floats, weights: Floats) -> None:
    """Add one window to the sums, and end the segments that end in it."""
    header = header_of(state)
    table = table_of(state, basis)
    mesh = mesh_of(state, rules)
    h = header["bandwidth"][:]
    end = header["folded"] + rules.window
    size = effective_size(header) if rules.half_life and not rules.bandwidth_given else float(end)
    for axis in range(basis.axes):
        h[axis] = header["scale"][axis] * size ** -header["rate"]
    unit, weight = (header["unit"][:], 1.0) if basis.regression else (h, density_weight(h, basis, rules, end))
    if not basis.regression:
        weigh_outside(header, basis.axes, rows, weights, weight)
    if basis.regression and basis.axes == 1 and not rules.summarised and is_sweep(rows):
        note_noise(state, rows, half_width(basis, h[0]))
    # A segment ends sooner after a long silence.
    header["segment_end"] = min(header["segment_end"], segment_end(header, rules))
    while rows.shape[0]:
        count = min(rows.shape[0], header["segment_end"] - header["folded"])
        accumulate(
            table, mesh, basis, rows[:count], weights[:count], h, unit, weight / volume(h, unit, basis)
        )
        mass, own_weight = _summed(weights, count)
        for axis in range(basis.axes):
            header["log_bandwidths"][axis] += mass * np.log(h[axis])
        rows = rows[count:]
        weights = weights[count:]
        header["folded"] += count
        header["weight"] += own_weight * weight
        header["open_weight"] += own_weight * weight
        if header["folded"] == header["segment_end"]:
            end_segment(state, basis, rules)


@compiled
def betas_of(state: Floats, basis: Basis, rules: Rules) -> Floats:
    """The fit at each target, from the observations that have been folded."""
    header = header_of(state)
    targets = count_targets(mesh_of(state, rules))
    scales = _scales(header, basis)
    return current_betas(table_of(state, basis), targets, basis, scales, header["weight"])


@inlined
def _fold_testing_convergence(
    state: Floats, basis: Basis, rules: Rules, rows: Floats, weights: Floats
) -> None:
    """Add one whole window to the sums, and apply the stopping rule to the change."""
    header = header_of(state)
    before = betas_of(state, basis, rules)
    _fold_window(state, basis, rules, rows, weights)
    after = betas_of(state, basis, rules)
    header["converged"] = moved_less(before, after, basis, header["unit"][:], rules.tolerance)


@borrowing
def fold_windows(state: Floats, basis: Basis, rules: Rules, rows: Floats, weights: Floats) -> None:
    """Add whole windows to the sums. The last may be unfinished if nothing more is folded after it."""
    for start in range(0, rows.shape[0], rules.window):
        stop = start + rules.window
        if rules.tolerance and stop <= rows.shape[0]:
            _fold_testing_convergence(state, basis, rules, rows[start:stop], weights[start:stop])
        else:
            _fold_window(state, basis, rules, rows[start:stop], weights[start:stop])


@compiled
def _on_targets(mesh: Mesh, axis: int, rows: Floats) -> bool:
    """Whether every row's coordinate on this axis is one of the targets' positions."""
    width = mesh.positions[axis, mesh.sizes[axis] - 1] - mesh.positions[axis, 0]
    found = True
    for i, index in enumerate(count_below(mesh, axis, rows, 0.0)):
        above = mesh.positions[axis, min(index, mesh.sizes[axis] - 1)]
        below = mesh.positions[axis, max(index - 1, 0)]
        found &= are_tied(above, rows[i, axis], width) or are_tied(below, rows[i, axis], width)
    return found


@borrowing
def is_covered(state: Floats, rules: Rules) -> bool:
    """Whether the targets that the buffered observations call for all exist."""
    header = header_of(state)
    rows = buffer_of(state, rules)
    mesh = mesh_of(state, rules)
    covered = _all_within(rows, header["covered"], rules.axes)
    for axis in range(rules.axes):
        if covered and header["on_values"][axis]:
            covered = _on_targets(mesh, axis, rows)
    return covered
