"""The summary's cells as weighted rows, from which sums can be rebuilt."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.cells import GROUPS, Summary
from streamsmooth.core.sums.weights import COUNT, SQUARE, WEIGHT
from streamsmooth.jit.decorators import compiled


class BinnedRows(NamedTuple):
    """A row for each cell that is in use. Those of group k are `starts[k]` to `starts[k + 1]`."""

    rows: Floats
    weights: Floats
    """Each row's WEIGHT, the sum of each SQUARE behind it, and its COUNT."""
    starts: Integers


@compiled
def binned_rows(summary: Summary, usual_weight: float) -> BinnedRows:
    """The cells as rows. `usual_weight` gives the squares of a summary that keeps no weights."""
    cells = summary.cells
    most = GROUPS * cells.shape[1]
    columns = cells.shape[2] - 1
    rows = np.empty((most, columns))
    weights = np.empty((most, 3))
    starts = np.zeros(GROUPS + 1, np.int64)
    size = 0
    for group in range(GROUPS):
        for cell in range(cells.shape[1]):
            if cells[group, cell, 0] > 0:
                weights[size, WEIGHT] = weights[size, COUNT] = cells[group, cell, 0]
                weights[size, SQUARE] = cells[group, cell, 0] * usual_weight
                if summary.weights.size:
                    weights[size, WEIGHT] = summary.weights[group, cell, WEIGHT]
                    weights[size, SQUARE] = summary.weights[group, cell, SQUARE]
                for column in range(columns):
                    rows[size, column] = cells[group, cell, 1 + column]
                size += 1
        starts[group + 1] = size
    return BinnedRows(rows[:size], weights[:size], starts)
