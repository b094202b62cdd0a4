"""`sample_weight` as a column of the rows that a model is given."""

import numpy as np

from streamsmooth.errors import InputError
from streamsmooth.library.inputs import Data, column_of, numbers_of
from streamsmooth.records.columns import Column

ARGUMENT = "sample_weight"


def weights_column(given: Data, rows: int) -> Column:
    """A weight for each row. One number serves for all, and None stands for 1.

    >>> numbers_of(weights_column(2, rows=3)).tolist()
    [2.0, 2.0, 2.0]
    """
    if given is None or np.isscalar(given):
        given = np.full(rows, 1.0 if given is None else given)
    column = column_of(given, ARGUMENT)
    weights = numbers_of(column)
    if len(weights) != rows:
        raise InputError(f"{ARGUMENT}: must have {rows:,} rows like x, got {len(weights):,}")
    if (negative := weights < 0).any():
        row = int(negative.argmax())
        raise InputError(f"{ARGUMENT}: row {row:,} must be 0 or more, got {weights[row]:g}")
    return column


def weight_name(readings: tuple[str, ...]) -> str:
    """A name for the weights' column that no axis or response has."""
    name = ARGUMENT
    while name in readings:
        name += "_"
    return name
