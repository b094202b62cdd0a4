"""The `where` and `missing` settings, in one form however they were written."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from streamsmooth.settings.validation import as_list, is_number, wrong

_KEYS = ("in", "not", "min", "max")
_FORMS = 'a value, a list of values, or a table of not, min and max (write a nested field as "a.b")'


def _values(given: Any) -> tuple[Any, ...]:
    values = as_list(given)
    if not values or not all(isinstance(value, str | int) or is_number(value) for value in values):
        raise wrong("text, a number, true or false, or a list of those", given)
    # In a fixed order, so that rearranging a list is no change to the stored sums.
    return tuple(sorted(values, key=repr))


def _limit(key: str, given: Any) -> float:
    if is_number(given) or given in (-math.inf, math.inf):
        return float(given)
    raise ValueError(f"{key} {wrong('a number', given)}")


def _condition(given: Any) -> dict[str, Any]:
    table = given if isinstance(given, Mapping) else {"in": given}
    if not table or not all(key in _KEYS for key in table):
        raise wrong(_FORMS, given)
    condition: dict[str, Any] = {key: _values(table[key]) for key in ("in", "not") if key in table}
    condition |= {key: _limit(key, table[key]) for key in ("min", "max") if key in table}
    if condition.get("min", -math.inf) > condition.get("max", math.inf):
        raise wrong("a range whose min is at most its max", given)
    return condition


def _where(given: Any) -> Any:
    """The conditions as one table. They may come as a list of tables, from a flag that is repeated."""
    tables = as_list(given)
    if not all(isinstance(table, Mapping) and all(table) for table in tables):
        raise wrong('a table by field, such as { status = "ok", wind = { min = 0 } }', given)
    merged = {field: condition for table in tables for field, condition in table.items()}
    if len(merged) < sum(map(len, tables)):
        raise wrong("one condition for each field, such as { wind = { min = 0, max = 40 } }", given)
    return merged


def _missing(given: Any) -> Any:
    if not all(map(is_number, as_list(given))):
        raise wrong("a number, or a list of numbers (null, NaN and NA are always skipped)", given)
    return sorted(set(as_list(given)))


Condition = Annotated[dict[str, Any], BeforeValidator(_condition)]
"""A table with any of `in` and `not`, which hold values, and `min` and `max`."""
Where = Annotated[dict[str, Condition], BeforeValidator(_where)]
Missing = Annotated[tuple[float, ...], BeforeValidator(_missing)]
