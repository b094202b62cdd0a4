"""The summary's cells as heavy observations."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.cells import FOLDS
from streamsmooth.jit.decorators import compiled


class Sample(NamedTuple):
    """Heavy observations in folds: those of fold k are `starts[k]` to `starts[k + 1]`."""

    rows: Floats
    worth: Floats
    """As `accumulate` takes it."""
    starts: Integers


@compiled
def sample_of(cells: Floats, usual_weight: float) -> Sample:
    """The cells that are in use. `usual_weight` is the observations' squared weight over their weight."""
    most, columns = FOLDS * cells.shape[1], cells.shape[2] - 1
    rows, worth, starts, size = (
        np.empty((most, columns)),
        np.empty((most, 2)),
        np.zeros(FOLDS + 1, np.int64),
        0,
    )
    for fold in range(FOLDS):
        for cell in range(cells.shape[1]):
            if cells[fold, cell, 0] > 0:
                worth[size, 0], worth[size, 1] = cells[fold, cell, 0], cells[fold, cell, 0] * usual_weight
                for column in range(columns):
                    rows[size, column] = cells[fold, cell, 1 + column]
                size += 1
        starts[fold + 1] = size
    return Sample(rows[:size], worth[:size], starts)
