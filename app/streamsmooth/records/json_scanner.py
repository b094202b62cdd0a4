"""A compiled pass over JSON messages that checks every byte and lifts the wanted fields into columns.

The scanner never calls a message bad. It takes those that it is sure of, and lists the others for
Python's parser: invalid ones, and odd ones such as those with a wanted key twice.

A reading goes straight into its column. Any other wanted value is kept as a token: equal tokens of
a field share a code, and Python parses each of them once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.records.batches import Bytes
from streamsmooth.records.columns import ABSENT, NUMBER
from streamsmooth.records.json_numbers import read_number
from streamsmooth.records.json_tokens import (
    OTHERWISE,
    QUOTE,
    head,
    same_tail,
    skip_space,
    skip_space_within,
    skip_string,
    skip_word,
)
from streamsmooth.records.machine import Pointer, high_product, pointer
from streamsmooth.records.paths import EDGE_COLUMNS, NODE_COLUMNS, Paths

MOST_DEPTH = 64
MOST_MESSAGE_BYTES = 16 * 2**20
TOKEN_COLUMNS = 4
"""A token's row holds its start, size, field and code."""

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA, _COLON = b"{}[],:"
_UNSURE, _FULL = -1, -2
_ROOT, _UNWANTED, _IN_ARRAY = 0, -1, -2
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
    stack: Integers


class _Scan(NamedTuple):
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
    stack: Pointer
    fields: int
    rows: int
    slot_mask: int
    seed: int


@inlined
def _intern(scan: _Scan, field: int, start: int, size: int) -> int:
    text, tokens, first = scan.text, scan.tokens, head(scan.text, start, size)
    mixed, at = scan.seed + field, 0
    while at < size:
        mixed ^= head(text, start + at, size - at)
        mixed, at = high_product(mixed, _MIXER) ^ (mixed * _MIXER), at + 8
    slot = mixed & scan.slot_mask
    while scan.slots[slot]:
        token = (scan.slots[slot] - 1) * TOKEN_COLUMNS
        alike = tokens[token + 1] == size and tokens[token + 2] == field
        if (
            alike
            and head(text, tokens[token], size) == first
            and same_tail(text, tokens[token], text, start, size)
        ):
            return int(tokens[token + 3])
        slot = (slot + 1) & scan.slot_mask
    token, code = scan.counts[scan.fields] * TOKEN_COLUMNS, int(scan.counts[field])
    tokens[token], tokens[token + 1], tokens[token + 2], tokens[token + 3] = start, size, field, code
    scan.counts[field] += 1
    scan.counts[scan.fields] += 1
    scan.slots[slot] = scan.counts[scan.fields]
    return code


@inlined
def _scalar(scan: _Scan, start: int, node: int, row: int) -> int:
    text, quoted = scan.text, scan.text[start] == QUOTE
    field = scan.nodes[node * NODE_COLUMNS + 2] if node >= 0 else -1
    reading = field >= 0 and scan.nodes[node * NODE_COLUMNS + 3] != 0
    if reading:
        end, number = read_number(text, start + quoted)
    else:
        # A call of its own, so that the compiler drops the arithmetic of a value that is not used.
        end, number = -1 if quoted else read_number(text, start)[0], math.nan
    if quoted and end >= 0 and text[end] == QUOTE:
        end += 1
    elif quoted or end < 0:
        end, number = skip_string(text, start)[0] if quoted else skip_word(text, start), math.nan
    if field >= 0 and end >= 0:
        cell = field * scan.rows + row
        if reading and not math.isnan(number):
            scan.numbers[cell], scan.codes[cell] = number, NUMBER
        else:
            scan.codes[cell] = _intern(scan, field, start, end - start)
    return end


@inlined
def _key(scan: _Scan, at: int, parent: int, record: int) -> tuple[int, int]:
    """Pass a key and its colon; return the place of its value, and the node that it leads to."""
    text, node = scan.text, _UNWANTED
    end, spelling = skip_string(text, at) if text[at] == QUOTE else (-1, 0)
    if end < 0 or (parent >= 0 and spelling == OTHERWISE):
        return _UNSURE, node
    if parent >= 0:
        size = end - at - 2
        first = head(text, at + 1, size)
        edge, last = scan.nodes[parent * NODE_COLUMNS], scan.nodes[parent * NODE_COLUMNS + 1]
        while edge < last and node < 0:
            alike = scan.edges[edge] == first and scan.edges[edge + 1] == size
            if alike and same_tail(text, at + 1, scan.keys, scan.edges[edge + 2], size):
                node = scan.edges[edge + 3]
            edge += EDGE_COLUMNS
    if node >= 0:
        if scan.visits[node] == record + 1:
            return _UNSURE, node
        scan.visits[node] = record + 1
    end = skip_space(text, end)
    return skip_space(text, end + 1) if text[end] == _COLON else _UNSURE, node


@inlined
def _record(scan: _Scan, start: int, end: int, row: int, most_depth: int) -> int:
    """Lift the object at `start` into a row, and return the place after it."""
    text, stack, at, depth, node = scan.text, scan.stack, start, 0, _ROOT
    for field in range(scan.fields):
        scan.numbers[field * scan.rows + row], scan.codes[field * scan.rows + row] = math.nan, ABSENT
    while 0 <= at < end:
        opener, entered = text[at], False
        if (opener == _OPEN_OBJECT) | (opener == _OPEN_ARRAY):
            if depth == most_depth or (node >= 0 and scan.nodes[node * NODE_COLUMNS + 2] >= 0):
                return _UNSURE
            stack[depth] = node if opener == _OPEN_OBJECT else _IN_ARRAY
            depth, at = depth + 1, skip_space(text, at + 1)
            entered = text[at] != (_CLOSE_OBJECT if opener == _OPEN_OBJECT else _CLOSE_ARRAY)
        else:
            at = _scalar(scan, at, node, row)
            if at < 0:
                return _UNSURE
            at = skip_space(text, at)
        if not entered:
            while text[at] == (_CLOSE_ARRAY if stack[depth - 1] == _IN_ARRAY else _CLOSE_OBJECT):
                if depth == 1:
                    return at + 1
                depth, at = depth - 1, skip_space(text, at + 1)
            if text[at] != _COMMA:
                return _UNSURE
            at = skip_space(text, at + 1)
        node = _UNWANTED
        if stack[depth - 1] != _IN_ARRAY:
            at, node = _key(scan, at, stack[depth - 1], start)
    return _UNSURE


@inlined
def _message(scan: _Scan, at: int, end: int, row: int) -> int:
    """Lift one object, or an array of them; return the row after the last."""
    text = scan.text
    at = skip_space_within(text, at, end)
    listed = at < end and text[at] == _OPEN_ARRAY
    while True:
        at = skip_space_within(text, at + listed, end)
        if row == scan.rows or 2 * (scan.counts[scan.fields] + scan.fields) > scan.slot_mask:
            return _FULL
        at = _record(scan, at, end, row, MOST_DEPTH - listed) if text[at] == _OPEN_OBJECT else _UNSURE
        if at < 0:
            return _UNSURE
        at, row = skip_space_within(text, at, end), row + 1
        if not listed:
            return row if at == end else _UNSURE
        if text[at] != _COMMA:
            closed = text[at] == _CLOSE_ARRAY and skip_space_within(text, at + 1, end) == end
            return row if closed else _UNSURE


@compiled
def scan_messages(
    data: Bytes, starts: Integers, sizes: Integers, paths: Paths, sheet: Sheet, seed: int
) -> tuple[int, int]:
    """Return the numbers of rows and of unsure messages; the first is negative if the sheet is too small."""
    scan = _Scan(
        pointer(data), pointer(paths.nodes), pointer(paths.edges), pointer(paths.keys),
        pointer(sheet.numbers), pointer(sheet.codes), pointer(sheet.tokens), pointer(sheet.slots),
        pointer(sheet.counts), pointer(sheet.visits), pointer(sheet.stack),
        len(sheet.numbers), len(sheet.message), len(sheet.slots) - 1, seed,
    )  # fmt: skip
    owners, indices, doubts = pointer(sheet.message), pointer(sheet.places), pointer(sheet.unsure)
    rows, unsure = 0, 0
    for message in range(len(starts)):
        start, size = starts[message], sizes[message]
        after = _message(scan, start, start + size, rows) if 0 < size <= MOST_MESSAGE_BYTES else _UNSURE
        if after == _FULL:
            return _FULL, 0
        if after == _UNSURE:
            doubts[unsure] = message
            unsure += 1
        for row in range(rows, after):
            owners[row], indices[row] = message, row - rows
        rows = max(rows, after)
    return rows, unsure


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
