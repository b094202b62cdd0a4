"""Adds observations to a summary."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.anchors import joining_cost, place_anchors
from streamsmooth.core.summary.cells import FADED, FOLD, FOLDS, LEFT, Summary, add_to_cell
from streamsmooth.core.targets.mesh import Mesh, find_below
from streamsmooth.jit.decorators import borrowing, compiled

_SLACK = 4  # times the median cost of joining two anchors, beyond which a row has them placed anew


@borrowing
def _locate(summary: Summary, axis: int, rows: Floats, indices: Integers, power: float) -> bool:
    """Write each row's nearest anchor, and return whether all rows are cheap to join to theirs."""
    anchors, loads, last = summary.anchors[axis], summary.loads[axis], summary.sizes[axis] - 1
    find_below(Mesh(summary.anchors, summary.sizes), axis, rows, 0.0, 1, indices)
    dearest = 0.0
    for i in range(indices.size if last >= 0 else 0):
        x, above = rows[i, np.uint64(axis)], min(indices[i], last)
        index = above - (
            (above > 0) & (x - anchors[np.uint64(max(above - 1, 0))] < anchors[np.uint64(above)] - x)
        )
        indices[i], at = index, np.uint64(index)
        loads[at] += 1
        dearest = max(dearest, joining_cost(abs(x - anchors[at]), loads[at], power))
    return bool(last >= 0 and dearest <= _SLACK * summary.limits[axis])


@borrowing
def _start_run(summary: Summary) -> None:
    """It goes to the lightest fold, and is a fifth as long as all that the summary holds."""
    progress, total = summary.progress, 0.0
    for fold, count in enumerate(summary.fold_counts):
        total += count
        if count < summary.fold_counts[progress[FOLD]]:
            progress[FOLD] = fold
    progress[LEFT] = max(1, int(total / 5))


@borrowing
def _find_homes(summary: Summary, rows: Floats, homes: Integers, indices: Integers) -> None:
    """Write each row's cell, after placing the anchors anew where the rows call for that."""
    axes, room = summary.anchors.shape
    for axis in range(axes):
        for placed in range(2):
            if summary.power == 2:
                near = _locate(summary, axis, rows, indices, 2.0)
            else:
                near = _locate(summary, axis, rows, indices, summary.power)
            if near or placed:
                break
            place_anchors(summary, axis, rows)
        for i in range(homes.size):
            homes[i] = (homes[i] * room if axis else 0) + indices[i]


@borrowing
def _add_runs(summary: Summary, rows: Floats, worth: Floats, homes: Integers) -> None:
    progress, start = summary.progress, 0
    while start < homes.size:
        if progress[LEFT] == 0:
            _start_run(summary)
        fold, stop, added = progress[FOLD], min(start + progress[LEFT], homes.size), 0.0
        for i in range(np.uint64(start), np.uint64(stop)):
            count = worth[i, 0] if worth.size else 1.0
            if count >= FADED:
                add_to_cell(summary.cells, fold, homes[i], rows, i, 0, count)
                added += count
        summary.fold_counts[fold] += added
        progress[LEFT], start = progress[LEFT] - (stop - start), stop


@compiled
def summarise(summary: Summary, rows: Floats, worth: Floats) -> None:
    """Add observations, as `accumulate` takes them."""
    homes = np.empty((2, rows.shape[0]), np.int64)
    _find_homes(summary, rows, homes[0], homes[1])
    _add_runs(summary, rows, worth, homes[0])


@compiled
def absorb(summary: Summary, rows: Floats, worth: Floats, starts: Integers) -> None:
    """Add the sample of another summary, fold by fold."""
    homes = np.empty(rows.shape[0], np.int64)
    _find_homes(summary, rows, homes, np.empty_like(homes))
    for fold in range(FOLDS):
        for i in range(starts[fold], starts[fold + 1]):
            add_to_cell(summary.cells, fold, homes[i], rows, i, 0, worth[i, 0])
            summary.fold_counts[fold] += worth[i, 0]
