"""What the reader of each file format gives, and how fields are found among a file's columns."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamsmooth.arrays import Integers
from streamsmooth.engine.observations import Observations
from streamsmooth.errors import InputError
from streamsmooth.records.columns import Codes, Column
from streamsmooth.records.select.naming import name_streams

_MOST_COLUMNS_LISTED = 40

Keyed = tuple[bytes | None, bytes]
"""A record's key and value."""


class BadRow(NamedTuple):
    """A row that the worker would make a dead letter."""

    row: int
    reason: str
    text: str


class FileBatch(NamedTuple):
    """Consecutive rows of a file."""

    cells: dict[str, pa.Array]
    """By field for the wanted columns, and by the file's own name for any others."""
    row: Integers
    """Each row's number, from 1, as a spreadsheet would show it."""
    broken: list[tuple[BadRow, str]]
    """Rows that could not be cut into cells, each with its content."""


class FileRows(NamedTuple):
    """What an estimator takes from consecutive rows of a file."""

    observations: Observations
    skipped: dict[str, int]
    bad: list[BadRow]
    row: Integers
    """The number of each observation's row."""
    within: Codes | None = None
    """Of each observation, its index in a line of JSON, which may hold an array of records."""


def keys_of(stream: Sequence[Column], rows: int) -> list[bytes | None]:
    """Rows of a single stream share a key too, since only one partition keeps their order."""
    naming = name_streams(stream, rows)
    keys = [*map(str.encode, naming.names), None]
    codes = naming.stream if naming.verdicts is None else np.where(naming.verdicts, -1, naming.stream)
    return [keys[code] for code in codes.tolist()]


def matching(field: str, names: Sequence[str]) -> list[int]:
    """The columns with a field's very name, or else those that differ only in case and outer spaces."""
    exact = [at for at, name in enumerate(names) if name == field]
    loose = _loose(field)
    return exact or [at for at, name in enumerate(names) if _loose(name) == loose]


def _loose(name: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def locate(fields: Iterable[str], names: Sequence[str], others: bool) -> dict[str, int]:
    """The column of each field, and with `others` of every other name too, in the file's order."""
    found = {}
    for field in fields:
        columns = matching(field, names)
        if len(columns) > 1:
            places = " and ".join(str(at + 1) for at in columns[:_MOST_COLUMNS_LISTED])
            raise InputError(f"{field!r} must name one column, but names columns {places}")
        if not columns:
            raise InputError(f"there is no column {field!r}; {hint(field, names, 'columns')}")
        found[field] = columns[0]
    wanted = set(found.values())
    for at, name in enumerate(names if others else ()):
        if name and at not in wanted:
            found[f"{name} ({at + 1})" if name in found else name] = at
    return dict(sorted(found.items(), key=lambda item: item[1]))


def hint(field: str, names: Sequence[str], kind: str) -> str:
    """The names nearest to a mistyped one, and then all of them."""
    by_lower = {name.lower(): name for name in names if name}
    near = difflib.get_close_matches(field.lower(), by_lower)
    near = near or [name for name in by_lower if field.lower() in name][:3]
    listed = ", ".join(repr(name[:80]) for name in names[:_MOST_COLUMNS_LISTED] if name)
    more = f" and {len(names) - _MOST_COLUMNS_LISTED:,} more" if len(names) > _MOST_COLUMNS_LISTED else ""
    guess = f"did you mean {' or '.join(repr(by_lower[name]) for name in near)}? " if near else ""
    return f"{guess}{'The' if near else 'the'} {kind} are {listed}{more}"
