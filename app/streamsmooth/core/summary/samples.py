"""The summary's cells as weighted rows, from which sums can be rebuilt."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.cells import GROUPS
from streamsmooth.jit.decorators import compiled


class BinnedRows(NamedTuple):
    """A row for each cell that is in use. Those of group k are `starts[k]` to `starts[k + 1]`."""

    rows: Floats
    weights: Floats
    """Each row's weight, and the sum of the squared weights behind it."""
    starts: Integers


@compiled
def binned_rows(cells: Floats, usual_weight: float) -> BinnedRows:
    """The cells as rows. `usual_weight` is the observations' squared weight over their weight."""
    most = GROUPS * cells.shape[1]
    columns = cells.shape[2] - 1
    rows = np.empty((most, columns))
    weights = np.empty((most, 2))
    starts = np.zeros(GROUPS + 1, np.int64)
    size = 0
    for group in range(GROUPS):
        for cell in range(cells.shape[1]):
            if cells[group, cell, 0] > 0:
                weights[size, 0] = cells[group, cell, 0]
                weights[size, 1] = cells[group, cell, 0] * usual_weight
                for column in range(columns):
                    rows[size, column] = cells[group, cell, 1 + column]
                size += 1
        starts[group + 1] = size
    return BinnedRows(rows[:size], weights[:size], starts)
