"""Columns to observations: the one place that decides what a row means, for the worker and `fit` alike."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.engine.observations import Observations
from streamsmooth.records.columns import Column
from streamsmooth.records.naming import MOST_NAME_CHARACTERS, Naming, name_streams, spell, worst
from streamsmooth.records.readings import Readings, read_column
from streamsmooth.records.verdicts import Verdict, shown
from streamsmooth.settings.estimator import Estimator


class Selection(NamedTuple):
    """What one estimator takes from a batch of rows."""

    observations: Observations
    accepted: Integers | slice
    """The rows that the observations came from."""
    skipped: dict[str, int]
    bad: Integers
    """The rows that cannot be read; `Selector.explain` says why."""


class Selector:
    """A batch of rows. Each field is interpreted once, however many estimators want it."""

    def __init__(self, columns: Mapping[str, Column], time: Floats) -> None:
        self._columns = columns
        self._time = time
        rows = len(next(iter(columns.values())).codes)

        def readings(field: str) -> Readings:
            return read_column(columns[field])

        def naming(fields: tuple[str, ...]) -> Naming:
            return name_streams([columns[field] for field in fields], rows)

        self.readings, self.naming = cache(readings), cache(naming)

    def select(self, estimator: Estimator) -> Selection:
        """Take the rows that have a stream and every reading, and account for the others."""
        naming, readings = self.naming(estimator.stream), list(map(self.readings, estimator.readings))
        verdicts = worst(naming.verdicts, *(reading.verdicts for reading in readings))
        accepted: Integers | slice = slice(None)
        skipped, bad = {}, np.empty(0, np.int64)
        if verdicts is not None:
            accepted, others = np.flatnonzero(verdicts == 0), np.flatnonzero(verdicts)
            counts = np.bincount(verdicts[others])[: Verdict.NOT_A_NUMBER].tolist()
            skipped = {Verdict(verdict).reason: count for verdict, count in enumerate(counts) if count}
            bad = others[verdicts[others] >= Verdict.NOT_A_NUMBER]
        numbers, axes = [reading.numbers[accepted] for reading in readings], len(estimator.x)
        observations = Observations(
            names=naming.names,
            stream=naming.stream[accepted],
            x=numbers[0].reshape(-1, 1) if axes == 1 else np.column_stack(numbers[:axes]),
            y=np.empty(0) if estimator.y is None else numbers[axes],
            time=self._time[accepted] if len(self._time) else self._time,
        )
        return Selection(observations, accepted, skipped, bad)

    def explain(self, estimator: Estimator, row: int) -> tuple[str, str]:
        """The reason that a bad row is bad, and a sentence with the field and what it held."""
        for field in estimator.readings:
            verdicts = self.readings(field).verdicts
            if verdicts is not None and verdicts.item(row) == Verdict.NOT_A_NUMBER:
                got = shown(self._value(field, row))
                return Verdict.NOT_A_NUMBER.reason, f"{field}: must be a number, got {got}"
        parts = {field: self._value(field, row) for field in estimator.stream}
        parts = {field: part for field, part in parts.items() if spell(part) is Verdict.BAD_STREAM} or parts
        need = f"must name a stream in at most {MOST_NAME_CHARACTERS:,} characters of valid text"
        got = ", ".join(map(shown, parts.values()))
        return Verdict.BAD_STREAM.reason, f"{', '.join(parts)}: {need}, got {got}"

    def _value(self, field: str, row: int) -> object:
        column = self._columns[field]
        code = column.codes.item(row)
        return column.values[code] if code >= 0 else None
