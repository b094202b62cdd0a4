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

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.sorting import ascending
from streamsmooth.core.targets import Mesh, count_below

FOLDS = 6
LEFT, FOLD = range(2)
_FADED = 1e-3  # of an observation


class Summary(NamedTuple):
    """Views of a stream's state."""

    anchors: Floats
    """(axes, room), ascending."""
    loads: Floats
    """About how many observations each anchor has."""
    limits: Floats
    """By axis, the cost of joining an observation to its anchor at which the anchors are placed anew."""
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


@inlined
def index_on(axis: int, cell: int, axes: int, room: int) -> int:
    """Which of an axis's anchors a cell has."""
    for _ in range(axis + 1, axes):
        cell //= room
    return cell % room


@compiled
def marginal(summary: Summary, axis: int, rows: Floats) -> tuple[Floats, Floats, Integers]:
    """The summary seen along one axis, with some further observations.

    Returns ascending positions, their counts, and the anchor of each, which is -1 for a further one.
    """
    cells, (axes, room) = summary.cells, summary.anchors.shape
    positions, counts = np.zeros(room + rows.shape[0]), np.zeros(room + rows.shape[0])
    for cell in range(cells.shape[1]):
        index = index_on(axis, cell, axes, room)
        for fold in range(FOLDS):
            if cells[fold, cell, 0] > 0:
                counts[index] += cells[fold, cell, 0]
                share = cells[fold, cell, 0] / counts[index]
                positions[index] += (cells[fold, cell, 1 + axis] - positions[index]) * share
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


@inlined
def _cost(distance: float, count: float, power: float) -> float:
    return count * (distance * distance if power == 2 else distance if power == 1 else np.sqrt(distance))


@inlined
def _joining_costs(positions: Floats, counts: Floats, size: int, power: float) -> Floats:
    costs = np.empty(size - 1)
    for i in range(size - 1):
        costs[i] = _cost(positions[i + 1] - positions[i], counts[i] + counts[i + 1], power)
    return costs


@compiled
def _join_cheapest(
    positions: Floats, counts: Floats, costs: Floats, limit: float, most: int, owners: Integers
) -> int:
    """Join equal neighbours, and `most` disjoint pairs that cost up to `limit`. Returns the new size."""
    size = costs.size + 1
    moved = np.zeros(size, np.int64)
    last, free = 0, True
    for i in range(1, size):
        if costs[i - 1] == 0 or (free and most > 0 and costs[i - 1] <= limit):
            counts[last] += counts[i]
            positions[last] += (positions[i] - positions[last]) * (counts[i] / counts[last])
            most, free = most - 1, False
        else:
            last, free = last + 1, True
            positions[last], counts[last] = positions[i], counts[i]
        moved[i] = last
    for i in range(owners.size):
        owners[i] = moved[owners[i]]
    return last + 1


@compiled
def _move_cells(summary: Summary, axis: int, moved: Integers) -> None:
    cells, (axes, room) = summary.cells, summary.anchors.shape
    stride, old = room ** (axes - 1 - axis), np.empty(cells.shape[1:])
    for fold in range(FOLDS):
        for cell in range(cells.shape[1]):
            for column in range(cells.shape[2]):
                old[cell, column], cells[fold, cell, column] = cells[fold, cell, column], 0.0
        for cell in range(cells.shape[1]):
            if old[cell, 0] > 0:
                index = index_on(axis, cell, axes, room)
                new = cell + (moved[index] - index) * stride
                cells[fold, new, 0] += old[cell, 0]
                share = old[cell, 0] / cells[fold, new, 0]
                for column in range(1, cells.shape[2]):
                    cells[fold, new, column] += (old[cell, column] - cells[fold, new, column]) * share


@compiled
def place_anchors(summary: Summary, axis: int, rows: Floats) -> None:
    """Choose an axis's anchors among the present ones and the observations that are about to be added."""
    room = summary.anchors.shape[1]
    positions, counts, anchors = marginal(summary, axis, rows)
    owners, moved = np.empty(positions.size, np.int64), np.zeros(room, np.int64)
    for i in range(owners.size):
        owners[i] = i
    costs = _joining_costs(positions, counts, positions.size, summary.power)
    size = _join_cheapest(positions, counts, costs, 0.0, positions.size, owners)
    while size > room:
        costs, excess = _joining_costs(positions, counts, size, summary.power), size - room
        limit = costs[ascending(costs)[min(excess - 1, size // 2)]]
        size = _join_cheapest(positions, counts, costs, limit, excess, owners)
        summary.joined[axis] = 1
    costs = _joining_costs(positions, counts, size, summary.power)
    summary.limits[axis] = (
        costs[ascending(costs)[costs.size // 2]] if summary.joined[axis] and size > 1 else 0.0
    )
    for i in range(size):
        summary.anchors[axis, i], summary.loads[axis, i] = positions[i], counts[i]
    summary.sizes[axis] = size
    for i in range(anchors.size):
        if anchors[i] >= 0:
            moved[anchors[i]] = owners[i]
    _move_cells(summary, axis, moved)


@compiled
def _locate(summary: Summary, axis: int, rows: Floats) -> tuple[Integers, bool]:
    """Each row's nearest anchor, and whether all rows are cheap to join to theirs."""
    anchors, loads, size = summary.anchors[axis], summary.loads[axis], summary.sizes[axis]
    indices, near = count_below(Mesh(summary.anchors, summary.sizes), axis, rows, 0.0), size > 0
    for i in range(indices.size):
        x, above, below = (
            rows[i, axis],
            np.uint64(max(min(indices[i], size - 1), 0)),
            np.uint64(max(indices[i] - 1, 0)),
        )
        indices[i] = index = below if x - anchors[below] < anchors[above] - x else above
        loads[index] += 1
        near &= _cost(abs(x - anchors[index]), loads[index], summary.power) <= summary.limits[axis]
    return indices, near


@inlined
def _start_run(summary: Summary) -> None:
    """It goes to the lightest fold, and is a fifth as long as all that the summary holds."""
    progress, total = summary.progress, 0.0
    for fold, count in enumerate(summary.fold_counts):
        total += count
        if count < summary.fold_counts[progress[FOLD]]:
            progress[FOLD] = fold
    progress[LEFT] = max(1, int(total / 5))


@compiled
def _homes(summary: Summary, rows: Floats) -> Integers:
    """Each row's cell, after placing the anchors anew where the rows call for that."""
    homes, (axes, room) = np.zeros(rows.shape[0], np.int64), summary.anchors.shape
    for axis in range(axes):
        indices, near = _locate(summary, axis, rows)
        if not near:
            place_anchors(summary, axis, rows)
            indices, _ = _locate(summary, axis, rows)
        for i in range(homes.size):
            homes[i] = homes[i] * room + indices[i]
    return homes


@inlined
def _add(cells: Floats, fold: int, cell: int, rows: Floats, i: int, count: float) -> None:
    at, home = np.uint64(fold), np.uint64(cell)
    cells[at, home, 0] += count
    share = count / cells[at, home, 0]
    for column in range(rows.shape[1]):
        cells[at, home, 1 + column] += (rows[i, column] - cells[at, home, 1 + column]) * share


@compiled
def summarise(summary: Summary, rows: Floats, worth: Floats) -> None:
    """Add observations, as `accumulate` takes them."""
    cells, progress, fold_counts = summary.cells, summary.progress, summary.fold_counts
    for i, home in enumerate(_homes(summary, rows)):
        if (count := worth[i, 0] if worth.size else 1.0) >= _FADED:
            if progress[LEFT] == 0:
                _start_run(summary)
            progress[LEFT] -= 1
            fold_counts[progress[FOLD]] += count
            _add(cells, progress[FOLD], home, rows, i, count)


@compiled
def absorb(summary: Summary, rows: Floats, worth: Floats, starts: Integers) -> None:
    """Add the sample of another summary, fold by fold."""
    homes = _homes(summary, rows)
    for fold in range(FOLDS):
        for i in range(starts[fold], starts[fold + 1]):
            _add(summary.cells, fold, homes[i], rows, i, worth[i, 0])
            summary.fold_counts[fold] += worth[i, 0]


@compiled
def fade(summary: Summary, factor: float) -> None:
    """Scale every count down. What has all but gone is dropped, so that the targets can leave it."""
    cells, total = summary.cells, 0.0
    for fold in range(FOLDS):
        summary.fold_counts[fold] *= factor
        total += summary.fold_counts[fold]
        for cell in range(cells.shape[1]):
            count = cells[fold, cell, 0] * factor
            cells[fold, cell, 0] = count if count >= _FADED else 0.0
    for axis in range(summary.loads.shape[0]):
        for anchor in range(summary.loads.shape[1]):
            summary.loads[axis, anchor] *= factor
    summary.progress[LEFT] = min(summary.progress[LEFT], int(total / 5))
