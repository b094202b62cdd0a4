"""What a model has learnt: one stream of an engine, with the rows that wait to be folded into it."""

import threading
from collections import Counter
from copy import deepcopy
from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.engine.curve import Curve
from streamsmooth.engine.engine import Engine
from streamsmooth.errors import InputError
from streamsmooth.library.inputs import column_of
from streamsmooth.records.columns import Column
from streamsmooth.records.select.selection import Selector
from streamsmooth.settings.estimator import Estimator

STREAM = "all"
_MOST_WAITING = 4096  # numbers
_BATCH = 32_768  # rows, few enough for their copies to stay in the processor's cache
_FLOATS = frozenset([float, np.float64, np.float32])


class Fitted:
    """A batch never affects a result, so single rows wait until there are many or an answer is due."""

    def __init__(self, keywords: dict[str, Any], fields: dict[str, Any], by_name: bool) -> None:
        self.keywords, self.fields, self.by_name = deepcopy(keywords), fields, by_name
        self.settings = Estimator.checked(keywords | fields)
        self.name = "density" if self.settings.y is None else "regression"
        self.axes, self.needs_time = len(self.settings.x), isinstance(self.settings.half_life, str)
        self._engine = Engine(self.name, self.settings)
        self._skipped = Counter[str]()
        self._waiting: list[float] = []
        self._curve: Curve | None = None
        self._reading = threading.Lock()  # Threads may read at once, and reading folds the waiting rows.

    def take_row(self, x: Any, y: Any) -> bool:
        """Keep one row of plain numbers for later. Anything else is declined."""
        row = _plain_row(x, self.axes)
        if row is not None and y is not None:
            response = _plain_row(y, 1)
            row = None if response is None else row + response
        if row is None or len(row) != len(self.settings.readings):
            return False
        self._waiting += row
        if len(self._waiting) >= _MOST_WAITING:
            self._catch_up()
        return True

    def fold(self, columns: list[Column], time: Floats) -> None:
        """Fold in a column for each of the settings' readings."""
        self._catch_up()
        self._fold(columns, time)

    def _fold(self, columns: list[Column], time: Floats) -> None:
        self._curve = None
        for start in range(0, len(columns[0].codes), _BATCH):
            rows = slice(start, start + _BATCH)
            batch = {
                field: Column(column.numbers[rows], column.codes[rows], column.values)
                for field, column in zip(self.settings.readings, columns, strict=True)
            }
            selection = Selector(batch, time[rows]).select(self.settings)
            self._skipped.update(selection.skipped)
            if len(selection.observations.stream):
                self._engine.fold(selection.observations)

    def _catch_up(self) -> None:
        with self._reading:
            if self._waiting:
                rows, self._waiting = np.reshape(self._waiting, (-1, len(self.settings.readings))), []
                self._fold([column_of(column, "x") for column in rows.T], np.empty(0))

    @property
    def engine(self) -> Engine:
        """The engine, with every row folded in."""
        self._catch_up()
        return self._engine

    @property
    def skipped(self) -> Counter[str]:
        """The rows left out, by reason."""
        self._catch_up()
        return self._skipped

    def curve(self) -> Curve:
        """The current curve, which stays the same object until there are more rows."""
        self.require_rows()
        if self._curve is None:
            self._curve = self._engine.curve(STREAM)
        return self._curve

    def require_rows(self) -> None:
        """Raise an `InputError` unless some row was of use."""
        if not self.engine.streams:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self._skipped.most_common())
            raise InputError(
                f"nothing to estimate from: {f'skipped {reasons}' if reasons else 'got no rows'}"
            )

    def merge(self, other: "Fitted") -> None:
        """Add another's sums and counts."""
        self.engine.merge(STREAM, other.engine)
        self._skipped.update(other.skipped)
        self._curve = None


def _plain_row(given: Any, width: int) -> list[float] | None:
    """The numbers of 1.5, [1.5], [[1.5, 2.5]] or such an array, if they make one row of this width."""
    if type(given) is np.ndarray and given.size == width and given.dtype.kind in "fiu":
        given = given.tolist()
    if type(given) not in (list, tuple):
        given = [given]
    elif len(given) == 1 and type(given[0]) in (list, tuple):
        given = given[0]
    if len(given) != width:
        return None
    for number in given:
        if type(number) not in _FLOATS and not (
            type(number) in (int, np.int64) and -(2**63) <= number < 2**63
        ):
            return None
    return list(map(float, given))
