"""Places a summary's anchors anew, by joining the neighbours that are cheapest to join."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sorting import ranked
from streamsmooth.core.summary.cells import FOLDS, Summary, add_to_cell, marginal
from streamsmooth.jit.decorators import borrowing, compiled, inlined


@borrowing
def joining_cost(distance: float, count: float, power: float) -> float:
    return count * (distance * distance if power == 2 else distance if power == 1 else np.sqrt(distance))


@inlined
def _joining_costs(positions: Floats, counts: Floats, size: int, power: float) -> Floats:
    costs = np.empty(size - 1)
    for i in range(size - 1):
        costs[i] = joining_cost(positions[i + 1] - positions[i], counts[i] + counts[i + 1], power)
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
        for first in range(0, cells.shape[1], room * stride):
            for index in range(summary.sizes[axis]):
                for rest in range(first, first + stride):
                    cell = rest + index * stride
                    add_to_cell(
                        cells, fold, rest + moved[index] * stride, old, cell, 1, old[np.uint64(cell), 0]
                    )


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
        limit = ranked(costs, min(excess - 1, size // 2))
        size = _join_cheapest(positions, counts, costs, limit, excess, owners)
        summary.joined[axis] = 1
    costs = _joining_costs(positions, counts, size, summary.power)
    summary.limits[axis] = ranked(costs, costs.size // 2) if summary.joined[axis] and size > 1 else 0.0
    for i in range(size):
        summary.anchors[axis, i], summary.loads[axis, i] = positions[i], counts[i]
    for i in range(anchors.size):
        if anchors[i] >= 0:
            moved[anchors[i]] = owners[i]
    _move_cells(summary, axis, moved)
    summary.sizes[axis] = size
