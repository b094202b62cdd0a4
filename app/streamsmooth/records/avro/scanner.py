"""A compiled pass over Avro bodies that checks their structure and notes where the wanted values lie.

A schema is a graph of nodes. A node with a slot is wanted: that slot gets the node, its bytes' place,
and a word, which is an integer's value, a float's bits, a string's size or a short decimal's digits.
"""

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, swap_bytes
from streamsmooth.records.json.sheet import MOST_DEPTH
from streamsmooth.records.wire.batches import Bytes, varint

FIXED, LONG, SIZED, CHOICE, DECIMAL, UNION, RECORD, ARRAY, MAP = range(9)
"""A choice is an enum or a boolean. A decimal is fixed if it has a count, and else sized."""
NODE_COLUMNS = 4
KIND, FIRST, COUNT, SLOT = range(NODE_COLUMNS)
"""A node's children are `links[first : first + count]`. Other counts are of bytes, or of choices."""
NOTES = 4
NODE, START, END, WORD = range(NOTES)
SOUND, INVALID, TOO_DEEP, TOO_MANY = range(4)

LONG_DECIMAL = 2**62
BOOLEAN = -1
"""The count of a choice that is one plain byte."""
_MOST_DECIMAL_BYTES = 128
# A null takes no bytes, so a few bytes could otherwise describe any number of values.
_FREE_VALUES, _VALUES_A_BYTE = 1000, 8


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
    first, after = at, at + word
    while after - first > 8 and data[first] == (0xFF if data[first + 1] & 0x80 else 0):
        first += 1
    short = 0 < after - first <= 8
    return swap_bytes(load_word(data, first)) >> (64 - 8 * (after - first)) if short else LONG_DECIMAL, after


@inlined
def _next_item(data: Pointer, at: int, end: int, kind: int, left: int) -> tuple[int, int]:
    """Go to an array's or a map's next value. Return how many follow it in its block, or -1 at the end."""
    if left == 0:
        left, at = _long(data, at, end)
        if left < 0 and at <= end:
            left, at = -left, _long(data, at, end)[1]
    if left > 0 and kind == MAP and at <= end:
        at = _scalar(data, at, end, SIZED, 0)[1]
    return left - 1, at if left >= 0 else end + 1


@inlined
def _body(
    data: Pointer, at: int, end: int, nodes: Pointer, links: Pointer, stack: Pointer, notes: Pointer,
    row: int, rows: int,
) -> int:  # fmt: skip
    node, depth = 0, 0
    for _ in range(_FREE_VALUES + _VALUES_A_BYTE * (end - at)):
        kind, count, start, word = nodes[node + KIND], nodes[node + COUNT], at, 0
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
            stack[depth], stack[depth + 1], depth = node, 0, depth + 2
        if nodes[node + SLOT] >= 0:
            cell = nodes[node + SLOT] * NOTES * rows + row
            notes[cell], notes[cell + START * rows] = node, start
            notes[cell + END * rows], notes[cell + WORD * rows] = at, word
        while depth:
            parent, step = stack[depth - 2], stack[depth - 1]
            if nodes[parent + KIND] == RECORD:
                if step < nodes[parent + COUNT]:
                    node, stack[depth - 1] = links[nodes[parent + FIRST] + step], step + 1
                    break
            else:
                step, at = _next_item(data, at, end, nodes[parent + KIND], step)
                if at > end:
                    return INVALID
                if step >= 0:
                    node, stack[depth - 1] = links[nodes[parent + FIRST]], step
                    break
            if nodes[parent + SLOT] >= 0:
                notes[(nodes[parent + SLOT] * NOTES + END) * rows + row] = at
            depth -= 2
        if depth == 0:
            return SOUND if at == end else INVALID
    return TOO_MANY


@compiled
def _scan(
    data: Bytes, starts: Integers, sizes: Integers, nodes: Integers, links: Integers, stack: Integers,
    notes: Integers, faults: Bytes,
) -> None:  # fmt: skip
    text, graph, children, frames, cells = (
        pointer(data),
        pointer(nodes),
        pointer(links),
        pointer(stack),
        pointer(notes),
    )
    for row in range(len(starts)):
        start = starts[row]
        faults[row] = _body(text, start, start + sizes[row], graph, children, frames, cells, row, len(starts))


def scan_bodies(
    data: Bytes, starts: Integers, sizes: Integers, nodes: Integers, links: Integers, slots: int
) -> tuple[Integers, Bytes]:
    """Return the notes, (slots, NOTES, bodies), with node -1 where a slot was not reached; and the faults."""
    notes, faults = np.empty((slots, NOTES, len(starts)), np.int64), np.empty(len(starts), np.uint8)
    notes[:, NODE] = -1
    _scan(data, starts, sizes, nodes, links, np.empty(2 * MOST_DEPTH, np.int64), notes, faults)
    return notes, faults
