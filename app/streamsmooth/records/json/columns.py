"""JSON messages as columns: the scanner takes nearly all, and Python's parser the rest."""

import json
import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamsmooth.records.columns import Column
from streamsmooth.records.decoded import Rows, records_in, with_parsed
from streamsmooth.records.json.scanner import MOST_MESSAGE_BYTES, scan_messages
from streamsmooth.records.json.sheet import MOST_DEPTH, NESTS_TOO_DEEP, Sheet, blank_sheet, list_tokens
from streamsmooth.records.paths import paths_to, uses_of
from streamsmooth.records.select.verdicts import Unreadable
from streamsmooth.records.wire.batches import VALUE, VALUE_BYTES
from streamsmooth.records.wire.fetched import Messages

_FRAMED = "a message must be JSON; this one starts with a zero byte, as Avro does: see schema_registry_url"


class JsonColumns:
    """Reads the same fields from one batch of messages after another."""

    def __init__(self, fields: Mapping[str, bool], clocks: frozenset[str] = frozenset()) -> None:
        self._fields = list(fields)
        self._paths = paths_to(uses_of(fields, clocks))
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
            if (value := messages.value(message)) is None:
                rows.skipped["tombstone"] += 1
            else:
                parsed += records_in(_load(value, messages.unreadable), message, rows)
        return with_parsed(rows, parsed)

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


def _load(value: bytes, unreadable: str | None) -> Any:
    if unreadable:
        return Unreadable("too-large", unreadable)
    if len(value) > MOST_MESSAGE_BYTES:
        text = f"a message must be at most {MOST_MESSAGE_BYTES:,} bytes, got {len(value):,}"
        return Unreadable("too-large", text)
    try:
        content = json.loads(value)
    except RecursionError:
        return NESTS_TOO_DEEP
    except ValueError as error:
        text = _FRAMED if value.startswith(b"\0") else f"a message must be one JSON value: {error}"
        return Unreadable("invalid-json", text)
    level = [content]
    for _ in range(MOST_DEPTH + 1):
        nested = [
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        ]
        if not nested:
            return content
        level = [inner for item in nested for inner in item]
    return NESTS_TOO_DEEP
