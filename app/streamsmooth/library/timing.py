"""The times of a model's rows."""

from datetime import date

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.errors import InputError
from streamsmooth.library import inputs
from streamsmooth.library.inputs import Data
from streamsmooth.records.times import read_times
from streamsmooth.records.verdicts import Verdict, shown


def milliseconds_of(time: Data, rows: int) -> Floats:
    """Since the epoch, from datetimes or from what a record's time field may hold. NaN is unknown.

    >>> milliseconds_of(["2024-07-01T00:00:00Z", 1719792001, None], 3).tolist()
    [1719792000000.0, 1719792001000.0, nan]
    """
    if time is None:
        return np.empty(0)
    column, cells = inputs.raw_column_of(time, "time"), np.asarray(time).reshape(-1)
    if len(cells) != rows:
        raise InputError(f"time: must have {rows:,} rows like x, got {len(cells):,}")
    if cells.dtype.kind == "M" or (cells.dtype.kind == "O" and any(isinstance(cell, date) for cell in cells)):
        return inputs.numbers_of(inputs.column_of(time, "time"))
    times = read_times([column], None)
    if times.verdicts is not None and times.verdicts.max() == Verdict.BAD_TIME:
        row = int(times.verdicts.argmax())
        need = "a datetime, ISO 8601 text, or an epoch number from 1973 to 2286"
        raise InputError(f"time: row {row:,} must be {need}, got {shown(cells.item(row))}")
    return times.numbers
