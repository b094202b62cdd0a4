"""The arrays that the JSON scanner writes to.

A reading goes straight into its column. Any other wanted value is interned as a token: equal tokens of
a field share a code, and Python parses each of them once.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import Pointer
from streamsmooth.records.columns import Codes
from streamsmooth.records.interning import FIELD, SIZE, START, TablePointers
from streamsmooth.records.limits import MOST_DEPTH
from streamsmooth.records.wire.batches import Bytes

# More keys than most records have, in 8 KB. A record with more is only slower to read.
RECENT_KEYS = 256
RECENT_COLUMNS = 4
RECENT_START, RECENT_SIZE, RECENT_PARENT, RECENT_NODE = range(RECENT_COLUMNS)
MOST_GAPS = RECENT_KEYS  # A record has about as many scalars as keys.
GAP_COLUMNS = 8  # Words and masks take two each.
GAP_START, GAP_SIZE, GAP_FIELD, GAP_USE, GAP_WORDS, _, GAP_MASKS, _ = range(GAP_COLUMNS)
_COMMA = ord(",")


class ScanArrays(NamedTuple):
    """The results of one scan, and its working space."""

    numbers: Floats
    """(fields, rows)."""
    codes: Codes
    """(fields, rows)."""
    message: Integers
    """Each row's message."""
    index_in_message: Codes
    unsure: Integers
    """The messages that are left for Python's parser."""
    reached_by: Integers
    """For each node of the paths, 1 + the start of the last record that reached it, or 0."""
    recent: Integers
    """A row for each place in a record, about the key that was last read there."""
    gaps: Integers
    """The template: a row for the text before each of a message's scalars, and one for what follows."""
    stack: Integers
    """The node of each object or array that is open."""


class Scan(NamedTuple):
    """The bytes, the paths and the `ScanArrays`, as compiled code hands them round."""

    text: Pointer
    nodes: Pointer
    edges: Pointer
    keys: Pointer
    numbers: Pointer
    codes: Pointer
    reached_by: Pointer
    recent: Pointer
    gaps: Pointer
    stack: Pointer
    tokens: TablePointers
    fields: int
    rows: int


def empty_arrays(fields: int, nodes: int, messages: int, rows: int) -> ScanArrays:
    """The arrays for one scan of at most `rows` records."""
    return ScanArrays(
        numbers=np.empty((fields, rows)),
        codes=np.empty((fields, rows), np.int32),
        message=np.empty(rows, np.int64),
        index_in_message=np.empty(rows, np.int32),
        unsure=np.empty(messages, np.int64),
        reached_by=np.zeros(nodes, np.int64),
        recent=np.zeros((RECENT_KEYS, RECENT_COLUMNS), np.int64),
        gaps=np.empty((MOST_GAPS, GAP_COLUMNS), np.int64),
        stack=np.empty(MOST_DEPTH, np.int64),
    )


@compiled
def list_tokens(data: Bytes, entries: Integers, field: int, listing: Bytes) -> int:
    """Write one field's tokens in the order of their codes, each with a comma; return the size."""
    at = 0
    for entry in range(len(entries)):
        if entries[entry, FIELD] == field:
            for place in range(entries[entry, START], entries[entry, START] + entries[entry, SIZE]):
                listing[at] = data[place]
                at += 1
            listing[at] = _COMMA
            at += 1
    return at
