"""Which rows meet a condition of `where`, and which readings an estimator leaves out."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streamsmooth.arrays import Flags
from streamsmooth.records.columns import Column, is_exact_number
from streamsmooth.records.select.naming import spell, worst
from streamsmooth.records.select.readings import Readings
from streamsmooth.records.select.verdicts import Verdict, Verdicts
from streamsmooth.settings.conditions import Condition


def meets(condition: Condition, column: Column, readings: Callable[[], Readings]) -> Flags:
    """Which rows meet a condition. A range lets text that is no number through, to be reported."""
    passed = np.ones(len(column.codes), np.bool_)
    if "in" in condition:
        passed &= _among(condition["in"], column, readings)
    if "not" in condition:
        passed &= ~_among(condition["not"], column, readings)
    if is_range(condition):
        numbers, verdicts = readings()
        least, most = condition.get("min", -math.inf), condition.get("max", math.inf)
        inside = (numbers >= min(as_stored([least]))) & (numbers <= max(as_stored([most])))
        passed &= inside if verdicts is None else inside | (verdicts == Verdict.NOT_A_NUMBER)
    return passed


def is_range(condition: Condition) -> bool:
    """Whether a condition has a `min` or a `max`."""
    return "min" in condition or "max" in condition


def screened(
    readings: Readings, missing: Sequence[float], limits: tuple[float, float] | None
) -> Verdicts | None:
    """The readings' verdicts, with those that stand for no reading or lie beyond the limits marked."""
    numbers, verdicts = readings
    if missing and (found := np.isin(numbers, as_stored(missing))).any():
        verdicts = worst(verdicts, found * np.uint8(Verdict.MISSING))
    if limits and (found := (numbers < limits[0]) | (numbers > limits[1])).any():
        verdicts = worst(verdicts, found * np.uint8(Verdict.OUT_OF_BOUNDS))
    return verdicts


def as_stored(numbers: Sequence[float]) -> list[float]:
    """Numbers with their 32-bit roundings, as Parquet and Avro may hold -999.9. Integers stay exact."""
    # From 2 ** 23 a 32-bit float has no fraction, and far below 1e-30 it would round to 0.
    fractions = [number for number in numbers if 1e-30 < abs(number) < 2**23]
    return list({*numbers, *np.array(fractions, np.float32).tolist()})


def _among(wanted: Sequence[Any], column: Column, readings: Callable[[], Readings]) -> Flags:
    """Which rows hold a wanted value. Numbers are compared as readings, and all else as names."""
    numbers = [float(value) for value in wanted if is_exact_number(value)]
    found = (
        np.isin(readings().numbers, as_stored(numbers)) if numbers else np.zeros(len(column.codes), np.bool_)
    )
    texts = {str(value) for value in wanted if not is_exact_number(value)}
    for truth in (str(value) for value in wanted if isinstance(value, bool)):
        texts |= {truth.lower(), truth.upper()}
    if texts:
        values = column.values
        if not set(map(type, values)) <= {str, type(None)}:
            values = [value if type(value) is str else spell(value) for value in values]
        by_code = np.zeros(len(values) + 2, np.bool_)
        by_code[:-2] = np.fromiter(map(texts.__contains__, values), np.bool_, len(values))
        found |= by_code.take(column.codes)
    return found
