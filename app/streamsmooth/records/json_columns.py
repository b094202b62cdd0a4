"""JSON messages as columns: the scanner takes nearly all, and Python's parser the rest."""

import json
import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsmooth.core.arrays import Integers
from streamsmooth.records.batches import VALUE, VALUE_BYTES
from streamsmooth.records.columns import ABSENT, Codes, Column
from streamsmooth.records.fetched import Messages
from streamsmooth.records.json_scanner import MOST_MESSAGE_BYTES, scan_messages
from streamsmooth.records.json_sheet import MOST_DEPTH, Sheet, blank_sheet, list_tokens
from streamsmooth.records.paths import CLOCK, NOWHERE, READING, TEXT, look_up, paths_to
from streamsmooth.records.verdicts import Dead, shown

_TOO_DEEP = f"a message must nest at most {MOST_DEPTH} deep"


class Rows(NamedTuple):
    """The records of some messages, in order, and the messages that gave none or not all of theirs."""

    columns: dict[str, Column]
    message: Integers
    index: Codes  # type: ignore[assignment]
    skipped: Counter[str]
    dead: list[Dead]


class JsonColumns:
    """Reads the same fields from one batch of messages after another."""

    def __init__(self, fields: Mapping[str, bool], clocks: frozenset[str] = frozenset()) -> None:
        self._fields = list(fields)
        self._paths = paths_to(
            {field: CLOCK if field in clocks else READING if fields[field] else TEXT for field in fields}
        )
        self._rows_a_message = 1.0
        # The seed keeps chosen names from colliding. Codes follow arrival, so no result depends on it.
        self._seed = secrets.randbits(62)

    def read(self, messages: Messages) -> Rows:
        """Parse each message once."""
        sheet, count, unsure = self._scan(messages)
        tokens = sheet.tokens[: sheet.counts[-1]]
        listing = np.empty(tokens[:, 1].sum() + len(tokens), np.uint8)
        columns = {}
        for at, field in enumerate(self._fields):
            size = list_tokens(messages.data, tokens, at, listing)
            values = json.loads(b"[%b]" % listing[: size - 1].tobytes()) if size else []
            columns[field] = Column(sheet.numbers[at, :count], sheet.codes[at, :count], values)
        rows = Rows(columns, sheet.message[:count], sheet.places[:count], Counter(), [])
        parsed = []
        for message in sheet.unsure[:unsure].tolist():
            parsed += _parse(messages, message, rows)
        return _merged(rows, parsed) if parsed else rows

    def _scan(self, messages: Messages) -> tuple[Sheet, int, int]:
        starts, sizes = messages.table[VALUE], messages.table[VALUE_BYTES]
        room = min(int(len(messages) * self._rows_a_message), len(messages.data) // 8) + len(messages) // 8
        while True:
            sheet = blank_sheet(len(self._fields), len(self._paths.nodes), len(messages), room + 1)
            count, unsure = scan_messages(messages.data, starts, sizes, self._paths, sheet, self._seed)
            if count >= 0:
                self._rows_a_message = max(1.0, count / max(len(messages), 1))
                return sheet, count, unsure
            room = 4 * room + 64


def _parse(messages: Messages, message: int, rows: Rows) -> list[tuple[int, int, Any]]:
    """Return one message's records with their places, and note in `rows` what else it held."""
    value = messages.value(message)
    if value is None:
        rows.skipped["tombstone"] += 1
        return []
    content = _load(message, value, messages.unreadable)
    if isinstance(content, Dead):
        rows.dead.append(content)
        return []
    if content == []:
        rows.skipped["empty"] += 1
    records = content if isinstance(content, list) else [content]
    if others := [record for record in records if not isinstance(record, dict)]:
        text = f"a record must be a JSON object, got {shown(others[0])}"
        rows.dead.append(Dead(message, "not-a-record", text))
    return [(message, index, record) for index, record in enumerate(records) if isinstance(record, dict)]


def _load(message: int, value: bytes, unreadable: str | None) -> Any:
    if unreadable:
        return Dead(message, "too-large", unreadable)
    if len(value) > MOST_MESSAGE_BYTES:
        text = f"a message must be at most {MOST_MESSAGE_BYTES:,} bytes, got {len(value):,}"
        return Dead(message, "too-large", text)
    try:
        content = json.loads(value)
    except RecursionError:
        return Dead(message, "too-deep", _TOO_DEEP)
    except ValueError as error:
        return Dead(message, "invalid-json", f"a message must be one JSON value: {error}")
    level = [content]
    for _ in range(MOST_DEPTH + 1):
        nested = [
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        ]
        if not nested:
            return content
        level = [inner for item in nested for inner in item]
    return Dead(message, "too-deep", _TOO_DEEP)


def _merged(rows: Rows, parsed: list[tuple[int, int, Any]]) -> Rows:
    """Put parsed records in their places among the scanned ones."""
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
