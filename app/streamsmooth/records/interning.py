"""A hash table that gives equal spans of bytes one code, so that Python decodes each value only once.

Kafka keys, Avro values and JSON tokens all go through it. Each field has codes of its own, from 0 in
order of arrival.
"""

import secrets
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, high_product, pointer
from streamsmooth.records.columns import Codes
from streamsmooth.records.spans import first_word, same_bytes
from streamsmooth.records.wire.batches import Bytes

_ENTRY_COLUMNS = 4
START, SIZE, FIELD, CODE = range(_ENTRY_COLUMNS)
# The multiplier of xorshift64*: odd, with its bits well mixed.
_MULTIPLIER = 0x2545F4914F6CDD1D
# The seed keeps chosen names from colliding. Codes follow arrival, so no result depends on it.
_SEED = secrets.randbits(62)


class InternTable(NamedTuple):
    """The distinct spans of one array of bytes, in a table with linear probing."""

    slots: Codes
    """1 + the row of an entry, or 0 where free. Their number is a power of two."""
    entries: Integers
    """A row for each distinct span: its `START`, `SIZE`, `FIELD` and `CODE`."""
    counts: Integers
    """How many entries each field has, and last how many there are in all."""
    seed: int


class TablePointers(NamedTuple):
    """An `InternTable` as compiled code hands it round, with no references to count."""

    slots: Pointer
    entries: Pointer
    counts: Pointer
    fields: int
    slot_mask: int
    seed: int


def empty_table(fields: int, capacity: int) -> InternTable:
    """A table for at least `capacity` entries. It is never over half full, which keeps probes short."""
    slots = 1 << (2 * capacity).bit_length()
    entries = np.empty((slots // 2, _ENTRY_COLUMNS), np.int64)
    return InternTable(np.zeros(slots, np.int32), entries, np.zeros(fields + 1, np.int64), _SEED)


@inlined
def pointers_to(table: InternTable) -> TablePointers:
    """Point at a table's arrays, which the caller must keep alive."""
    return TablePointers(
        pointer(table.slots),
        pointer(table.entries),
        pointer(table.counts),
        len(table.counts) - 1,
        len(table.slots) - 1,
        table.seed,
    )


@inlined
def is_full(table: TablePointers) -> bool:
    """Whether the table might not take one more entry for each field."""
    return bool(2 * (table.counts[table.fields] + table.fields) > table.slot_mask)


@inlined
def _hash(text: Pointer, start: int, size: int, seed: int) -> int:
    mixed = seed + size
    at = 0
    while at < size:
        mixed ^= first_word(text, start + at, size - at)
        mixed = high_product(mixed, _MULTIPLIER) ^ (mixed * _MULTIPLIER)
        at += 8
    return mixed


@inlined
def intern(table: TablePointers, text: Pointer, field: int, start: int, size: int) -> int:
    """The code of a span in a field; a new span gets the field's next one. A null has size -1."""
    entries = table.entries
    slot = _hash(text, start, size, table.seed + field) & table.slot_mask
    while table.slots[slot]:
        entry = (table.slots[slot] - 1) * _ENTRY_COLUMNS
        alike = entries[entry + SIZE] == size and entries[entry + FIELD] == field
        if alike and (size <= 0 or same_bytes(text, entries[entry + START], text, start, size)):
            return int(entries[entry + CODE])
        slot = (slot + 1) & table.slot_mask
    code = int(table.counts[field])
    entry = table.counts[table.fields] * _ENTRY_COLUMNS
    entries[entry + START] = start
    entries[entry + SIZE] = size
    entries[entry + FIELD] = field
    entries[entry + CODE] = code
    table.counts[field] += 1
    table.counts[table.fields] += 1
    table.slots[slot] = table.counts[table.fields]
    return code


def distinct(data: Bytes, starts: Integers, sizes: Integers) -> tuple[Codes, Integers]:
    """A code for each span, and the first span with each code. `data` is padded; a size may be -1."""
    codes = np.empty(len(starts), np.int32)
    firsts = np.empty(len(starts), np.int64)
    starts, sizes = np.ascontiguousarray(starts), np.ascontiguousarray(sizes)
    count = _intern_all(empty_table(1, len(starts)), data, starts, sizes, codes, firsts)
    return codes, firsts[:count]


@compiled
def _intern_all(
    table: InternTable, data: Bytes, starts: Integers, sizes: Integers, codes: Codes, firsts: Integers
) -> int:
    pointers = pointers_to(table)
    text = pointer(data)
    count = 0
    for span in range(len(starts)):
        code = intern(pointers, text, 0, starts[span], sizes[span])
        codes[span] = code
        if code == count:
            firsts[count] = span
            count += 1
    return count
