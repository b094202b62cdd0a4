"""Where the JSON scanner writes.

A reading goes straight into its column. Any other wanted value is kept as a token: equal tokens of
a field share a code, and Python parses each of them once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, high_product
from streamsmooth.records.json.tokens import head, same
from streamsmooth.records.select.verdicts import Unreadable
from streamsmooth.records.wire.batches import Bytes

MOST_DEPTH = 64
NESTS_TOO_DEEP = Unreadable("too-deep", f"a message must nest at most {MOST_DEPTH} deep")
RECENT_KEYS, RECENT_COLUMNS = 256, 4
TOKEN_COLUMNS = 4
"""A token's row holds its start, size, field and code."""
_COMMA = ord(",")
_MIXER = 0x2545F4914F6CDD1D


class Sheet(NamedTuple):
    """What a scan writes to."""

    numbers: Floats
    """(fields, rows)."""
    codes: NDArray[np.int32]
    """(fields, rows)."""
    message: Integers
    places: NDArray[np.int32]
    unsure: Integers
    tokens: Integers
    slots: NDArray[np.int32]
    """A hash table of 1 + each token's row: zeros, a power of two of them, at least twice the tokens."""
    counts: Integers
    """Zeros: of each field's tokens, and then of all."""
    visits: Integers
    """Zeros: for each node of the paths, where the record that last reached it starts."""
    recent: Integers
    """Zeros: by its place in a record, the last key read: its start, size, parent and node."""
    stack: Integers


class Scan(NamedTuple):
    """The bytes, the paths and the sheet, as compiled code hands them round."""

    text: Pointer
    nodes: Pointer
    edges: Pointer
    keys: Pointer
    numbers: Pointer
    codes: Pointer
    tokens: Pointer
    slots: Pointer
    counts: Pointer
    visits: Pointer
    recent: Pointer
    stack: Pointer
    fields: int
    rows: int
    slot_mask: int
    seed: int


def blank_sheet(fields: int, nodes: int, messages: int, rows: int) -> Sheet:
    """A sheet for one scan of at most `rows` records."""
    # Room for about one new token a row: only a field that names streams is expected to have any.
    slots = 1 << (2 * (rows + fields)).bit_length()
    return Sheet(
        numbers=np.empty((fields, rows)),
        codes=np.empty((fields, rows), np.int32),
        message=np.empty(rows, np.int64),
        places=np.empty(rows, np.int32),
        unsure=np.empty(messages, np.int64),
        tokens=np.empty((slots // 2, TOKEN_COLUMNS), np.int64),
        slots=np.zeros(slots, np.int32),
        counts=np.zeros(fields + 1, np.int64),
        visits=np.zeros(nodes, np.int64),
        recent=np.zeros((RECENT_KEYS, RECENT_COLUMNS), np.int64),
        stack=np.empty(MOST_DEPTH, np.int64),
    )


@inlined
def scrambled(text: Pointer, start: int, size: int, seed: int) -> int:
    """A hash of some bytes."""
    mixed, at = seed, 0
    while at < size:
        mixed ^= head(text, start + at, size - at)
        mixed, at = high_product(mixed, _MIXER) ^ (mixed * _MIXER), at + 8
    return mixed


@inlined
def intern(scan: Scan, field: int, start: int, size: int) -> int:
    """The code of a field's token; a new token gets the field's next one."""
    text, tokens = scan.text, scan.tokens
    slot = scrambled(text, start, size, scan.seed + field) & scan.slot_mask
    while scan.slots[slot]:
        token = (scan.slots[slot] - 1) * TOKEN_COLUMNS
        alike = tokens[token + 1] == size and tokens[token + 2] == field
        if alike and same(text, tokens[token], text, start, size):
            return int(tokens[token + 3])
        slot = (slot + 1) & scan.slot_mask
    token, code = scan.counts[scan.fields] * TOKEN_COLUMNS, int(scan.counts[field])
    tokens[token], tokens[token + 1], tokens[token + 2], tokens[token + 3] = start, size, field, code
    scan.counts[field] += 1
    scan.counts[scan.fields] += 1
    scan.slots[slot] = scan.counts[scan.fields]
    return code


@compiled
def list_tokens(data: Bytes, tokens: Integers, field: int, listing: Bytes) -> int:
    """Write one field's tokens in the order of their codes, each with a comma; return the size."""
    at = 0
    for token in range(len(tokens)):
        if tokens[token, 2] == field:
            for place in range(tokens[token, 0], tokens[token, 0] + tokens[token, 1]):
                listing[at] = data[place]
                at += 1
            listing[at] = _COMMA
            at += 1
    return at
