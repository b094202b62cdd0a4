"""The records of a batch of messages as rows, and the merging of rows that different readers gave."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.records.columns import ABSENT, Codes, Column
from streamsmooth.records.paths import NOWHERE, look_up
from streamsmooth.records.select.verdicts import Dead, Unreadable, shown

Placed = tuple[int, int, Any]
"""A parsed record with its place: (message, index in the message, record)."""


class Rows(NamedTuple):
    """The records of some messages, in order, and the messages that gave none or not all of theirs."""

    columns: dict[str, Column]
    message: Integers
    index: Codes  # type: ignore[assignment]
    skipped: Counter[str]
    dead: list[Dead]


def records_in(content: Any, message: int, rows: Rows) -> list[Placed]:
    """Return one parsed message's records with their places, and note in `rows` what else it held."""
    if isinstance(content, Unreadable):
        rows.dead.append(Dead(message, *content))
        return []
    if content == []:
        rows.skipped["empty"] += 1
    records = content if isinstance(content, list) else [content]
    if others := [record for record in records if not isinstance(record, dict)]:
        text = f"a record must be an object with fields, got {shown(others[0])}"
        rows.dead.append(Dead(message, "not-a-record", text))
    return [(message, index, record) for index, record in enumerate(records) if isinstance(record, dict)]


def with_parsed(rows: Rows, parsed: list[Placed]) -> Rows:
    """Put parsed records in their places among the scanned ones."""
    if not parsed:
        return rows
    message, index, records = zip(*parsed, strict=True)
    places = np.searchsorted(rows.message, message)
    columns = {}
    for field, (numbers, codes, values) in rows.columns.items():
        added = []
        for record in records:
            value = look_up(record, field)
            added.append(ABSENT if value is NOWHERE else len(values))
            if value is not NOWHERE:
                values.append(value)
        columns[field] = Column(np.insert(numbers, places, np.nan), np.insert(codes, places, added), values)
    return rows._replace(
        columns=columns,
        message=np.insert(rows.message, places, message),
        index=np.insert(rows.index, places, index),
    )


def interleaved(parts: Sequence[tuple[Integers, Rows]], dead: list[Dead]) -> Rows:
    """Rows that were read from subsets of a batch, each with its messages' places, in the batch's order."""
    message = np.concatenate([places.take(rows.message) for places, rows in parts])
    order = np.argsort(message, kind="stable")
    columns = {}
    for field in parts[0][1].columns:
        numbers = []
        codes = []
        values = list[Any]()
        for column in (rows.columns[field] for _, rows in parts):
            numbers.append(column.numbers)
            codes.append(np.where(column.codes < 0, column.codes, column.codes + len(values)))
            values += column.values
        columns[field] = Column(np.concatenate(numbers)[order], np.concatenate(codes)[order], values)
    moved = [each._replace(message=places.item(each.message)) for places, rows in parts for each in rows.dead]
    index = np.concatenate([rows.index for _, rows in parts])
    skipped = sum((rows.skipped for _, rows in parts), Counter[str]())
    return Rows(columns, message[order], index[order], skipped, sorted(dead + moved))
