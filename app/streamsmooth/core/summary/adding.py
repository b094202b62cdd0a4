"""Adds observations to the summary, and has its anchors placed anew when they no longer suit them."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.anchors import joining_cost, place_anchors
from streamsmooth.core.summary.cells import FADED, GROUP, GROUPS, REMAINING, RUNS_BEHIND, Summary, add_to_cell
from streamsmooth.core.targets.mesh import Mesh, find_below
from streamsmooth.jit.decorators import borrowing, compiled

_SLACK = 4  # times the median cost of joining two anchors, beyond which a row has them placed anew


@borrowing
def _locate(summary: Summary, axis: int, rows: Floats, indices: Integers, power: float) -> bool:
    """Write each row's nearest anchor, and return whether all rows are cheap to join to theirs."""
    anchors = summary.anchors[axis]
    counts = summary.anchor_counts[axis]
    last = summary.sizes[axis] - 1
    if last < 0:
        return False
    find_below(Mesh(summary.anchors, summary.sizes), axis, rows, 0.0, 1, indices)
    dearest = 0.0
    for i in range(indices.size):
        x = rows[i, np.uint64(axis)]
        above = min(indices[i], last)
        below = max(above - 1, 0)
        indices[i] = above - ((above > 0) & (x - anchors[np.uint64(below)] < anchors[np.uint64(above)] - x))
        nearest = np.uint64(indices[i])
        counts[nearest] += 1
        dearest = max(dearest, joining_cost(abs(x - anchors[nearest]), counts[nearest], power))
    return bool(dearest <= _SLACK * summary.limits[axis])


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
def _find_homes(summary: Summary, rows: Floats, homes: Integers, indices: Integers) -> None:
    """Write each row's cell, after placing the anchors anew where the rows call for that."""
    axes, capacity = summary.anchors.shape
    for axis in range(axes):
        for placed in (False, True):
            if summary.power == 2:  # a constant gives the commonest case a loop of its own
                near = _locate(summary, axis, rows, indices, 2.0)
            else:
                near = _locate(summary, axis, rows, indices, summary.power)
            if near or placed:
                break
            place_anchors(summary, axis, rows)
        for i in range(homes.size):
            homes[i] = (homes[i] * capacity if axis else 0) + indices[i]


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
            count = weights[i, 0] if weights.size else 1.0
            if count >= FADED:
                add_to_cell(summary.cells, group, homes[i], rows, i, 0, count)
                added += count
        summary.group_counts[group] += added
        run[REMAINING] = run[REMAINING] - (stop - start)
        start = stop


@compiled
def summarise(summary: Summary, rows: Floats, weights: Floats) -> None:
    """Add observations, as `accumulate` takes them."""
    homes = np.empty((2, rows.shape[0]), np.int64)
    _find_homes(summary, rows, homes[0], homes[1])
    _add_runs(summary, rows, weights, homes[0])


@compiled
def absorb(summary: Summary, rows: Floats, weights: Floats, starts: Integers) -> None:
    """Add the `binned_rows` of another summary, group by group."""
    homes = np.empty(rows.shape[0], np.int64)
    _find_homes(summary, rows, homes, np.empty_like(homes))
    for group in range(GROUPS):
        for i in range(starts[group], starts[group + 1]):
            add_to_cell(summary.cells, group, homes[i], rows, i, 0, weights[i, 0])
            summary.group_counts[group] += weights[i, 0]
