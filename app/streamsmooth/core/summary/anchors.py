"""Places a summary's anchors anew, by joining the neighbours that are cheapest to join."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sorting import order_statistic
from streamsmooth.core.summary.cells import GROUPS, Summary, add_to_cell, add_weighted, marginal
from streamsmooth.core.summary.joining import CORE_TAIL, FULLEST_JOINED, central_range, joining_cost
from streamsmooth.jit.decorators import compiled, inlined


@inlined
def _joining_costs(
    positions: Floats, counts: Floats, size: int, power: float, core: tuple[float, float]
) -> Floats:
    """The cost of joining each position to the next."""
    costs = np.empty(size - 1)
    for i in range(size - 1):
        costs[i] = joining_cost(positions[i], positions[i + 1], counts[i] + counts[i + 1], power, core)
    return costs


@compiled
def _join_cheapest(
    positions: Floats, counts: Floats, costs: Floats, limit: float, most: int, owners: Integers
) -> int:
    """Join tied neighbours, and `most` disjoint pairs that cost up to `limit`. Returns the new size.

    `owners` has an index into the positions for each candidate, and is kept up to date.
    """
    size = costs.size + 1
    moved = np.zeros(size, np.int64)
    last = 0
    free = True
    for i in range(1, size):
        if costs[i - 1] == 0 or (free and most > 0 and costs[i - 1] <= limit):
            counts[last] += counts[i]
            share = counts[i] / counts[last]
            if costs[i - 1]:
                positions[last] += (positions[i] - positions[last]) * share
            elif share > 0.5:  # ties keep the value of the more common, so that its target stays
                positions[last] = positions[i]
            most -= 1
            free = False
        else:
            last += 1
            free = True
            positions[last] = positions[i]
            counts[last] = counts[i]
        moved[i] = last
    for i in range(owners.size):
        owners[i] = moved[owners[i]]
    return last + 1


@compiled
def _move_cells(summary: Summary, axis: int, moved: Integers) -> None:
    """Add each cell to that of the anchor to which its own has `moved`."""
    cells = summary.cells
    axes, capacity = summary.anchors.shape
    stride = capacity ** (axes - 1 - axis)
    old = np.empty(cells.shape[1:])
    old_weights = np.empty((summary.weights.shape[1], 2))
    for group in range(GROUPS):
        for cell in range(old_weights.shape[0]):
            for column in range(2):
                old_weights[cell, column] = summary.weights[group, cell, column]
                summary.weights[group, cell, column] = 0.0
        for cell in range(cells.shape[1]):
            for column in range(cells.shape[2]):
                old[cell, column] = cells[group, cell, column]
                cells[group, cell, column] = 0.0
        for first in range(0, cells.shape[1], capacity * stride):
            for index in range(summary.sizes[axis]):
                for rest in range(first, first + stride):
                    cell = rest + index * stride
                    home = rest + moved[index] * stride
                    count = old[np.uint64(cell), 0]
                    if old_weights.size:
                        add_weighted(summary, group, home, old[cell, 1:], count, old_weights[cell])
                    else:
                        add_to_cell(cells, group, home, old, cell, 1, count)


@compiled
def place_anchors(summary: Summary, axis: int, rows: Floats) -> None:
    """Choose an axis's anchors among the present ones and the observations that are about to be added."""
    capacity = summary.anchors.shape[1]
    positions, counts, anchors = marginal(summary, axis, rows)
    owners = np.empty(positions.size, np.int64)
    fullest = 0.0
    for i in range(owners.size):
        owners[i] = i
        fullest += counts[i] * FULLEST_JOINED / capacity
    core = central_range(positions, counts, CORE_TAIL)
    costs = _joining_costs(positions, counts, positions.size, summary.power, core)
    size = _join_cheapest(positions, counts, costs, 0.0, positions.size, owners)
    if size <= capacity // 2:  # joining leaves no anchor free, so the cells that it made have faded
        summary.merged[axis] = 0
    while size > capacity:
        costs = _joining_costs(positions, counts, size, summary.power, core)
        for i in range(size - 1):
            if counts[i] + counts[i + 1] > fullest:  # fewer than two pairs in three can be
                costs[i] = np.inf
        excess = size - capacity
        limit = order_statistic(costs, min(excess - 1, size // 2))
        size = _join_cheapest(positions, counts, costs, limit, excess, owners)
        summary.merged[axis] = 1
    costs = _joining_costs(positions, counts, size, summary.power, core)
    summary.limits[axis] = (
        order_statistic(costs, costs.size // 2) if summary.merged[axis] and size > 1 else 0.0
    )
    summary.cores[0, axis], summary.cores[1, axis] = core
    moved = np.zeros(capacity, np.int64)
    for i in range(anchors.size):
        if anchors[i] >= 0:
            moved[anchors[i]] = owners[i]
    _move_cells(summary, axis, moved)
    for i in range(size):
        summary.anchors[axis, i] = positions[i]
        summary.anchor_counts[axis, i] = counts[i]
    summary.sizes[axis] = size
