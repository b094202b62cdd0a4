"""Adds observations to the summary, and has its anchors placed anew when they no longer suit them."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.anchors import place_anchors
from streamsmooth.core.summary.cells import (
    FADED,
    GROUP,
    GROUPS,
    REMAINING,
    RUNS_BEHIND,
    Summary,
    add_to_cell,
    add_weighted,
)
from streamsmooth.core.summary.joining import FULL, joining_cost, plain_cost
from streamsmooth.core.sums.weights import count_of
from streamsmooth.core.targets.mesh import Mesh, find_below
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_NEARLY = 0.95  # a cell that turns rows away falls behind by no more, until the next is turned away
_SLACK = 4  # times the median cost of joining two anchors, beyond which a row has them placed anew


@borrowing
def _neighbours(anchors: Floats, size: int, below: int, x: float) -> tuple[int, int]:
    """The nearest anchor to x, which has so many below it, and the one on its other side if there is one."""
    upper = min(below, size - 1)
    lower = max(below - 1, 0)
    lower_is_nearer = x - anchors[np.uint64(lower)] < anchors[np.uint64(upper)] - x
    nearest = lower if lower_is_nearer else upper
    return nearest, lower + upper - nearest


@borrowing
def _takes(summary: Summary, axis: int, anchor: int, x: float, full: float) -> bool:
    """Whether an anchor may take a value: a tie of its own always, and another if cheap and it has room."""
    count = summary.anchor_counts[axis, anchor] + 1
    core = summary.cores[0, axis], summary.cores[1, axis]
    cost = joining_cost(summary.anchors[axis, anchor], x, count, summary.power, core)
    return bool(cost == 0 or (count <= full and cost <= _SLACK * summary.limits[axis]))


@borrowing
def _assign(summary: Summary, axis: int, rows: Floats, indices: Integers, power: float, full: float) -> bool:
    """Write the anchor that takes each row. Returns False at a row that none takes."""
    anchors = summary.anchors[axis]
    counts = summary.anchor_counts[axis]
    size = summary.sizes[axis]
    limit = _SLACK * summary.limits[axis]
    find_below(Mesh(summary.anchors, summary.sizes), axis, rows, 0.0, 1, indices)
    for i in range(indices.size):
        x = rows[i, np.uint64(axis)]
        anchor, other = _neighbours(anchors, size, indices[i], x)
        distance = abs(x - anchors[np.uint64(anchor)])
        count = counts[np.uint64(anchor)] + 1
        doubtful = (distance > 0) & ((count > full) | (plain_cost(distance, count, power) > limit))
        if doubtful and not _takes(summary, axis, anchor, x, full):
            if count <= full or not _takes(summary, axis, other, x, full):
                return False
            anchor = other
        indices[i] = anchor
        counts[np.uint64(anchor)] += 1
    return True


@borrowing
def _assign_nearest(summary: Summary, axis: int, rows: Floats, indices: Integers) -> None:
    """Write each row's nearest anchor."""
    find_below(Mesh(summary.anchors, summary.sizes), axis, rows, 0.0, 1, indices)
    for i in range(indices.size):
        indices[i], _ = _neighbours(summary.anchors[axis], summary.sizes[axis], indices[i], rows[i, axis])


@borrowing
def _has_just_filled(summary: Summary, axis: int, full: float) -> bool:
    """Whether a cell is near the count at which it is full. A much-repeated value is far beyond that."""
    filled = False
    for anchor in range(summary.sizes[axis]):
        filled |= _NEARLY * full < summary.anchor_counts[axis, anchor] <= full
    return filled and summary.merged[axis] > 0


@borrowing
def _start_run(summary: Summary) -> None:
    """Start a run of observations, in the group that has the fewest."""
    run = summary.run
    total = 0.0
    for group, count in enumerate(summary.group_counts):
        total += count
        if count < summary.group_counts[run[GROUP]]:
            run[GROUP] = group
    run[REMAINING] = max(1, int(total / RUNS_BEHIND))


@borrowing
def _find_homes(summary: Summary, rows: Floats, homes: Integers, indices: Integers) -> bool:
    """Write each row's cell, after placing the anchors anew where the rows call for that.

    Returns whether the cells were crowded: a full one was among the reasons.
    """
    axes, capacity = summary.anchors.shape
    total = float(homes.size)
    for count in summary.group_counts:
        total += count
    full = FULL * total / capacity
    crowded = False
    for axis in range(axes):
        if summary.sizes[axis] == 0:
            assigned = False
        elif summary.power == 2:  # a constant gives the commonest case a loop of its own
            assigned = _assign(summary, axis, rows, indices, 2.0, full)
        else:
            assigned = _assign(summary, axis, rows, indices, summary.power, full)
        if not assigned:
            crowded |= _has_just_filled(summary, axis, full)
            place_anchors(summary, axis, rows)
            _assign_nearest(summary, axis, rows, indices)
        for i in range(homes.size):
            homes[i] = (homes[i] * capacity if axis else 0) + indices[i]
    return crowded


@borrowing
def _add_row(
    summary: Summary, group: int, home: int, rows: Floats, weights: Floats, i: int, count: float
) -> None:
    if summary.weights.size:
        add_weighted(summary, group, home, rows[i], count, weights[i])
    else:
        add_to_cell(summary.cells, group, home, rows, i, 0, count)


@borrowing
def _add_runs(summary: Summary, rows: Floats, weights: Floats, homes: Integers) -> None:
    """Add rows to the cells that are their homes, each in the group of its run."""
    run = summary.run
    start = 0
    while start < homes.size:
        if run[REMAINING] == 0:
            _start_run(summary)
        group = run[GROUP]
        stop = min(start + run[REMAINING], homes.size)
        added = 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            count = count_of(weights, i)
            if count >= FADED:
                _add_row(summary, group, homes[i], rows, weights, i, count)
                added += count
        summary.group_counts[group] += added
        run[REMAINING] -= stop - start
        start = stop


@compiled
def summarise(summary: Summary, rows: Floats, weights: Floats) -> bool:
    """Add observations, as `accumulate` takes them. Returns whether they crowded into a few cells."""
    homes = np.empty((2, rows.shape[0]), np.int64)
    crowded = _find_homes(summary, rows, homes[0], homes[1])
    _add_runs(summary, rows, weights, homes[0])
    return crowded


@compiled
def absorb(summary: Summary, rows: Floats, weights: Floats, starts: Integers) -> None:
    """Add the `binned_rows` of another summary, group by group."""
    homes = np.empty(rows.shape[0], np.int64)
    _find_homes(summary, rows, homes, np.empty_like(homes))
    for group in range(GROUPS):
        for i in range(starts[group], starts[group + 1]):
            _add_row(summary, group, homes[i], rows, weights, i, count_of(weights, i))
            summary.group_counts[group] += count_of(weights, i)


@inlined
def free_faded_anchors(summary: Summary) -> None:
    """Drop the anchors whose cells have faded, and let the next new values have them."""
    axes = summary.sizes.size
    for axis in range(axes):
        place_anchors(summary, axis, np.empty((0, summary.cells.shape[2] - 1)))
        if summary.sizes[axis] < summary.anchors.shape[1]:
            summary.limits[axis] = 0.0
