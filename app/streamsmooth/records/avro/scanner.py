"""A compiled pass over Avro bodies that checks their structure and captures the wanted values.

A schema is a graph of nodes. A node with a slot is wanted: that slot captures the node, its bytes' place,
and a word, which is an integer's value, a float's bits, a string's size or a short decimal's digits.
"""

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, swap_bytes
from streamsmooth.records.limits import MOST_DEPTH
from streamsmooth.records.wire.batches import Bytes, varint

FIXED, LONG, SIZED, CHOICE, DECIMAL, UNION, RECORD, ARRAY, MAP = range(9)
"""A choice is an enum or a boolean. A decimal is fixed if it has a count, and else sized."""
NODE_COLUMNS = 4
KIND, FIRST, COUNT, SLOT = range(NODE_COLUMNS)
"""A node's children are `links[first : first + count]`. Other counts are of bytes, or of choices."""
CAPTURE_ROWS = 4
NODE, START, END, WORD = range(CAPTURE_ROWS)
SOUND, INVALID, TOO_DEEP, TOO_MANY = range(4)

LONG_DECIMAL = 2**62
"""The word of a decimal of over eight bytes. No float holds it exactly, so fastavro reads the value."""
BOOLEAN = -1
"""The count of a choice that is one plain byte."""
# About 300 digits. The time to convert a decimal grows with the square of its length.
_MOST_DECIMAL_BYTES = 128
# A null takes no bytes, so a few bytes could otherwise describe any number of values.
_FREE_VALUES = 1000
VALUES_A_BYTE = 8


@inlined
def _long(data: Pointer, at: int, end: int) -> tuple[int, int]:
    """As `varint`, but a number that does not stop within ten bytes runs past `end`."""
    number, after = varint(data, at)
    return number, end + 1 if data[after - 1] & 0x80 else after


@inlined
def _scalar(data: Pointer, at: int, end: int, kind: int, count: int) -> tuple[int, int]:
    """Return a value's word, and the place after it, which is past `end` if there is no such value."""
    if kind == FIXED:
        return load_word(data, at), at + count
    if kind == CHOICE and count == BOOLEAN:
        return 0, at + 1 if data[at] < 2 else end + 1
    word = count
    if kind != DECIMAL or count == 0:
        word, at = _long(data, at, end)
    if kind == LONG:
        return word, at
    if kind == CHOICE:
        return word, at if 0 <= word < count else end + 1
    if not 0 <= word <= end - at or (kind == DECIMAL and word > _MOST_DECIMAL_BYTES):
        return 0, end + 1
    if kind == SIZED:
        return word, at + word
    first = at
    after = at + word
    while after - first > 8 and data[first] == (0xFF if data[first + 1] & 0x80 else 0):
        first += 1
    short = 0 < after - first <= 8
    return swap_bytes(load_word(data, first)) >> (64 - 8 * (after - first)) if short else LONG_DECIMAL, after


@inlined
def _next_item(data: Pointer, at: int, end: int, kind: int, left: int) -> tuple[int, int]:
    """Go to an array's or a map's next value. Return how many follow before the next count, or -1."""
    if left == 0:
        left, at = _long(data, at, end)
        if left < 0 and at <= end:
            left = -left
            at = _long(data, at, end)[1]
    if left > 0 and kind == MAP and at <= end:
        at = _scalar(data, at, end, SIZED, 0)[1]
    return left - 1, at if left >= 0 else end + 1


@inlined
def _capture(captures: Pointer, cell: int, rows: int, node: int, start: int, end: int, word: int) -> None:
    captures[cell + NODE * rows] = node
    captures[cell + START * rows] = start
    captures[cell + END * rows] = end
    captures[cell + WORD * rows] = word


@inlined
def _body(
    data: Pointer, at: int, end: int, nodes: Pointer, links: Pointer, stack: Pointer, captures: Pointer,
    row: int, rows: int,
) -> int:  # fmt: skip
    """Walk one body through the schema's graph, capture what is wanted, and return `SOUND` or a fault."""
    node = 0
    depth = 0
    for _ in range(_FREE_VALUES + VALUES_A_BYTE * (end - at)):
        kind = nodes[node + KIND]
        count = nodes[node + COUNT]
        start = at
        word = 0
        if kind <= UNION:
            word, at = _scalar(data, at, end, CHOICE if kind == UNION else kind, count)
            if at > end:
                return INVALID
            if kind == UNION:
                node = links[nodes[node + FIRST] + word]
                continue
        elif depth == 2 * MOST_DEPTH:
            return TOO_DEEP
        else:
            stack[depth] = node
            stack[depth + 1] = 0
            depth += 2
        if nodes[node + SLOT] >= 0:
            _capture(captures, nodes[node + SLOT] * CAPTURE_ROWS * rows + row, rows, node, start, at, word)
        while depth:
            parent, step = stack[depth - 2], stack[depth - 1]
            if nodes[parent + KIND] == RECORD:
                if step < nodes[parent + COUNT]:
                    node = links[nodes[parent + FIRST] + step]
                    stack[depth - 1] = step + 1
                    break
            else:
                step, at = _next_item(data, at, end, nodes[parent + KIND], step)
                if at > end:
                    return INVALID
                if step >= 0:
                    node = links[nodes[parent + FIRST]]
                    stack[depth - 1] = step
                    break
            if nodes[parent + SLOT] >= 0:
                captures[(nodes[parent + SLOT] * CAPTURE_ROWS + END) * rows + row] = at
            depth -= 2
        if depth == 0:
            return SOUND if at == end else INVALID
    return TOO_MANY


@compiled
def _scan(
    data: Bytes, starts: Integers, sizes: Integers, nodes: Integers, links: Integers, stack: Integers,
    captures: Integers, faults: Bytes,
) -> None:  # fmt: skip
    text = pointer(data)
    graph = pointer(nodes)
    children = pointer(links)
    frames = pointer(stack)
    cells = pointer(captures)
    for row in range(len(starts)):
        start = starts[row]
        faults[row] = _body(text, start, start + sizes[row], graph, children, frames, cells, row, len(starts))


def scan_bodies(
    data: Bytes, starts: Integers, sizes: Integers, nodes: Integers, links: Integers, slots: int
) -> tuple[Integers, Bytes]:
    """Return the captures, (slots, CAPTURE_ROWS, bodies), and the faults. Unreached slots have node -1."""
    captures = np.empty((slots, CAPTURE_ROWS, len(starts)), np.int64)
    faults = np.empty(len(starts), np.uint8)
    captures[:, NODE] = -1
    _scan(data, starts, sizes, nodes, links, np.empty(2 * MOST_DEPTH, np.int64), captures, faults)
    return captures, faults
