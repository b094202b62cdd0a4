"""The summary's cells as heavy observations, and the sums that they give."""

from typing import NamedTuple

import numpy as np

from streamsmooth.core.accumulator import accumulate
from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled
from streamsmooth.core.scores import close_block
from streamsmooth.core.summary import FOLDS
from streamsmooth.core.targets import Mesh, count_of


class Sample(NamedTuple):
    """Heavy observations in folds: those of fold k are `starts[k]` to `starts[k + 1]`."""

    rows: Floats
    counts: Floats
    starts: Integers


@compiled
def sample_of(cells: Floats) -> Sample:
    """The cells that are in use."""
    most, columns = FOLDS * cells.shape[1], cells.shape[2] - 1
    rows, counts, starts, size = np.empty((most, columns)), np.empty(most), np.zeros(FOLDS + 1, np.int64), 0
    for fold in range(FOLDS):
        for cell in range(cells.shape[1]):
            if cells[fold, cell, 0] > 0:
                counts[size] = cells[fold, cell, 0]
                for column in range(columns):
                    rows[size, column] = cells[fold, cell, 1 + column]
                size += 1
        starts[fold + 1] = size
    return Sample(rows[:size], counts[:size], starts)


@compiled
def replay(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    sample: Sample,
    h: Floats,
    unit: Floats,
    scales: Floats,
    weights: tuple[float, float],
) -> None:
    """Fold a sample into a blank table, with each fold as a block.

    `weights` is that of one observation in a density's total, and the same over the bandwidths' volume.
    """
    total = 0.0
    for fold in range(FOLDS):
        start, stop, weight = sample.starts[fold], sample.starts[fold + 1], 0.0
        accumulate(
            table, mesh, basis, sample.rows[start:stop], sample.counts[start:stop], h, unit, weights[1]
        )
        for i in range(start, stop):
            weight += sample.counts[i] * weights[0]
        total += weight
        if weight:
            close_block(table, count_of(mesh), basis, scales, weight, total)
