"""A bounded summary of a stream, from which bandwidths and targets are chosen.

Each axis has a limited number of anchors, and an observation belongs to the cell of its nearest anchors.
A cell keeps a count and the means of x and y, so it acts as one heavy observation, and a straight line
or a discrete value survives exactly. Anchors follow the data: an observation far from every anchor
becomes one, and the neighbours that are cheapest to join make room. They lie closer together where
the data do, so a peak, a long tail, a gap and a stray each get what they need. Nothing here
depends on the origin or the unit of an axis.

Runs of consecutive observations are dealt into a few folds, which are all but independent of each other
even when neighbouring observations are not.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sorting import ascending
from streamsmooth.jit.decorators import borrowing, compiled

FOLDS = 6
LEFT, FOLD = range(2)
FADED = 1e-3  # of an observation


class Summary(NamedTuple):
    """Views of a stream's state."""

    anchors: Floats
    """(axes, room), ascending."""
    loads: Floats
    """About how many observations each anchor has."""
    limits: Floats
    """By axis, the median cost of joining two anchors, when they were last placed."""
    power: float
    """Joining costs distance ** power * count, so anchors are as dense as the data to the 1 / (1 + power)."""
    sizes: Integers
    joined: Integers
    """By axis, whether different values have had to share a cell."""
    cells: Floats
    """(folds, room ** axes, 1 + columns): a count, then each column's mean."""
    fold_counts: Floats
    progress: Integers
    """How many observations are LEFT in the present run, and its FOLD."""


@compiled
def used_cells(summary: Summary) -> tuple[Integers, Integers]:
    """The numbers of the cells that have observations, and for each its anchor on every axis."""
    (axes, room), most, size = summary.anchors.shape, summary.cells.shape[1], 0
    used, homes, home = np.empty(most, np.int64), np.empty((most, axes), np.int64), np.zeros(axes, np.int64)
    for cell in range(most):
        used[size], count, carry = cell, 0.0, 1
        for fold in range(FOLDS):
            count += summary.cells[fold, cell, 0]
        for axis in range(axes - 1, -1, -1):
            homes[size, axis] = home[axis]
            home[axis], carry = (0, 1) if home[axis] + carry == room else (home[axis] + carry, 0)
        size += count > 0
    return used[:size], homes[:size]


@compiled
def marginal(summary: Summary, axis: int, rows: Floats) -> tuple[Floats, Floats, Integers]:
    """The summary seen along one axis, with some further observations.

    Returns ascending positions, their counts, and the anchor of each, which is -1 for a further one.
    """
    cells, (axes, room) = summary.cells, summary.anchors.shape
    positions, counts = np.zeros(room + rows.shape[0]), np.zeros(room + rows.shape[0])
    anchors, stride, cell = summary.anchors[axis], room ** (axes - 1 - axis), np.uint64(0)
    while cell < cells.shape[1]:
        for index in range(room):
            for _ in range(stride):
                for fold in range(FOLDS):  # measured from the anchor, so that a discrete value stays exact
                    counts[index] += cells[fold, cell, 0]
                    positions[index] += cells[fold, cell, 0] * (cells[fold, cell, 1 + axis] - anchors[index])
                cell += np.uint64(1)
    for index in range(room):
        positions[index] = anchors[index] + positions[index] / counts[index] if counts[index] else np.inf
    for i in range(rows.shape[0]):
        positions[room + i], counts[room + i] = rows[i, axis], 1.0
    order, size = ascending(positions), 0
    ordered, ordered_counts = np.empty(order.size), np.empty(order.size)
    for index in order:
        if counts[index] > 0:
            ordered[size], ordered_counts[size] = positions[index], counts[index]
            order[size] = index if index < room else -1
            size += 1
    return ordered[:size], ordered_counts[:size], order[:size]


@borrowing
def add_to_cell(cells: Floats, fold: int, cell: int, rows: Floats, i: int, skip: int, count: float) -> None:
    """Add a row, but for its first `skip` numbers, with a count that may be 0."""
    at, home, row = np.uint64(fold), np.uint64(cell), np.uint64(i)
    cells[at, home, 0] += count
    share = count / max(cells[at, home, 0], 1e-300)
    for column in range(cells.shape[2] - 1):
        cells[at, home, 1 + column] += (rows[row, skip + column] - cells[at, home, 1 + column]) * share


@compiled
def fade(summary: Summary, factor: float) -> None:
    """Scale every count down. What has all but gone is dropped, so that the targets can leave it."""
    cells, total = summary.cells, 0.0
    for fold in range(FOLDS):
        summary.fold_counts[fold] *= factor
        total += summary.fold_counts[fold]
        for cell in range(cells.shape[1]):
            count = cells[fold, cell, 0] * factor
            cells[fold, cell, 0] = count if count >= FADED else 0.0
    for axis in range(summary.loads.shape[0]):
        for anchor in range(summary.loads.shape[1]):
            summary.loads[axis, anchor] *= factor
    summary.progress[LEFT] = min(summary.progress[LEFT], int(total / 5))
