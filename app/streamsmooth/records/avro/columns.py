"""Avro bodies of one schema as columns.

Numbers, times and strings come straight from the scanner's notes. fastavro reads each distinct value of
any other type, and the whole of a message that is not a record.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.records.avro.plan import ROOT, Path, is_decimal, plan_for
from streamsmooth.records.avro.scanner import END, NODE, START, TOO_DEEP, TOO_MANY, WORD, scan_bodies
from streamsmooth.records.avro.schema import Schema
from streamsmooth.records.columns import ABSENT, CLOCK_END, CLOCK_FIRST, NUMBER, Column
from streamsmooth.records.decoded import Rows, records_in, with_parsed
from streamsmooth.records.json.sheet import NESTS_TOO_DEEP
from streamsmooth.records.paths import CLOCK, NOWHERE, TEXT, look_up
from streamsmooth.records.select.verdicts import Dead, Unreadable
from streamsmooth.records.time.text import DAY
from streamsmooth.records.wire.batches import VALUE, VALUE_BYTES, Bytes
from streamsmooth.records.wire.fetched import Messages
from streamsmooth.records.wire.spans import distinct, texts

WHOLE = ""
"""The field that stands for a whole body, as a key is wanted."""

_FAULTS = {
    TOO_DEEP: NESTS_TOO_DEEP,
    TOO_MANY: Unreadable("too-large", "a message must hold at most 8 values for each of its bytes"),
}
_TICKS = {"millis": 1, "micros": 10**3, "nanos": 10**6}
_TICKS_A_MILLISECOND = {f"{kind}timestamp-{unit}": n for unit, n in _TICKS.items() for kind in ("", "local-")}
_MOST_EXACT_SCALE = 22
_REMEMBERED, _REMEMBERED_BYTES = 2**17, 128


class AvroColumns:
    """Reads the same fields from one batch after another. Each is wanted as `paths` has it."""

    def __init__(self, schema: Schema, uses: Mapping[str, int]) -> None:
        self._schema, self._uses = schema, uses
        self._paths = {field: tuple(field.split(".")) if field != WHOLE else ROOT for field in uses}
        self._plan = plan_for(schema, set(self._paths.values()))
        self._readers: dict[int, Callable[[bytes], Any]] = {}
        self._invalid = Unreadable("invalid-avro", f"the bytes must be one value of schema id {schema.id}")

    def read(self, messages: Messages) -> Rows:
        """The messages' values are bodies, without their framing."""
        plan, data = self._plan, messages.data
        starts, sizes = messages.table[VALUE], messages.table[VALUE_BYTES]
        notes, faults = scan_bodies(data, starts, sizes, plan.nodes, plan.links, len(plan.slots))
        others = np.zeros(len(messages), np.bool_)
        if ROOT in plan.slots and WHOLE not in self._uses:
            others = (notes[plan.slots[ROOT], NODE] >= 0) & (faults == 0)
        message = np.flatnonzero(~others & (faults == 0))
        kept = notes if len(message) == len(messages) else notes.take(message, axis=2)
        columns = {field: self._column(data, kept, field) for field in self._uses}
        dead = [Dead(at, *_FAULTS.get(faults[at], self._invalid)) for at in np.flatnonzero(faults).tolist()]
        rows, parsed = Rows(columns, message, np.zeros(len(message), np.int32), Counter(), dead), []
        for at in np.flatnonzero(others).tolist():
            node, start, end, _ = notes[plan.slots[ROOT], :, at].tolist()
            parsed += records_in(self._value(node, data[start:end].tobytes()), at, rows)
        dead.sort()
        return with_parsed(rows, parsed)

    def content(self, body: bytes) -> Any:
        """All that a sound body holds."""
        return self._schema.reader(self._schema.root)(body)

    def _column(self, data: Bytes, notes: Integers, field: str) -> Column:
        count, path = notes.shape[2], self._paths[field]
        column = Column(np.full(count, np.nan), np.full(count, ABSENT, np.int32), [])
        for prefix, slot in self._plan.slots.items():
            if count and path[: len(prefix)] == prefix:
                reached = notes[slot, NODE]
                alike = reached.min() == reached.max()
                for node in (
                    [reached.item(0)] if alike else (np.flatnonzero(np.bincount(reached + 1)) - 1).tolist()
                ):
                    if node >= 0 and (prefix == path or self._plan.types[node]["type"] == "map"):
                        rows = slice(None) if alike else np.flatnonzero(reached == node)
                        self._fill(
                            column, rows, data, notes[slot], node, path[len(prefix) :], self._uses[field]
                        )
        return column

    def _fill(
        self, column: Column, rows: Any, data: Bytes, notes: Integers, node: int, rest: Path, use: int
    ) -> None:
        """Give the rows that reached one node their numbers or values. `rest` leads on into a map."""
        part = self._plan.types[node]
        if use != TEXT and (found := _numbers(part, notes[WORD][rows], use)) is not None:
            column.numbers[rows], column.codes[rows] = found, NUMBER
            if part["type"] in ("float", "double") or not (unsure := np.isnan(found)).any():
                return
            rows = np.arange(len(column.codes))[rows][unsure]
        starts, ends, words = notes[START][rows], notes[END][rows], notes[WORD][rows]
        codes, firsts = distinct(data, starts, ends - starts)
        starts, ends, words = starts[firsts], ends[firsts], words[firsts]
        if part["type"] == "string":
            values: list[Any] = texts(data, ends - words, words)
        elif part["type"] in ("int", "long") and "logicalType" not in part:
            values = words.tolist()
        else:
            spans = zip(starts.tolist(), ends.tolist(), strict=True)
            values = [self._value(node, data[start:end].tobytes()) for start, end in spans]
        codes += len(column.values)
        if rest:
            values = [look_up(each, ".".join(rest)) if isinstance(each, dict) else each for each in values]
            codes[np.array([each is NOWHERE for each in values])[codes - len(column.values)]] = ABSENT
            values = [None if each is NOWHERE else each for each in values]
        column.codes[rows] = codes
        column.values.extend(values)

    def _value(self, node: int, body: bytes) -> Any:
        if node not in self._readers:
            self._readers[node] = self._schema.reader(self._plan.types[node])
        read = self._readers[node]
        return _remembered(read, body) if len(body) <= _REMEMBERED_BYTES else read(body)


@lru_cache(_REMEMBERED)
def _remembered(read: Callable[[bytes], Any], body: bytes) -> Any:
    """Keys, tags and enums come again in every batch."""
    return read(body)


def _numbers(part: dict[str, Any], words: Integers, use: int) -> Floats | None:
    """The numbers of a numeric type. Unless it is a float, NaN marks those that fastavro must read."""
    name, logical = part["type"], str(part.get("logicalType"))
    if name == "double":
        return words.view(np.float64)
    if name == "float":
        with np.errstate(invalid="ignore"):
            return words.astype(np.int32).view(np.float32).astype(np.float64)
    if is_decimal(part) and (scale := part.get("scale", 0)) <= _MOST_EXACT_SCALE:
        # Both are exact, so the quotient is rounded once.
        return np.where((words > -(2**53)) & (words < 2**53), words / float(10**scale), np.nan)
    if name not in ("int", "long"):
        return None
    if use != CLOCK or (logical != "date" and logical not in _TICKS_A_MILLISECOND):
        return words.astype(np.float64)
    times = words * float(DAY) if logical == "date" else words / _TICKS_A_MILLISECOND[logical]
    return np.where((times >= CLOCK_FIRST) & (times < CLOCK_END), times, np.nan)
