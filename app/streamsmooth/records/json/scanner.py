"""A compiled pass over JSON messages that checks every byte and lifts the wanted fields into columns.

The scanner never calls a message bad. It takes those that it is sure of, and lists the others for
Python's parser: invalid ones, and odd ones such as those with a wanted key twice.
"""

import math

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.columns import ABSENT, CLOCK_END, CLOCK_FIRST, NUMBER
from streamsmooth.records.json.numbers import read_number
from streamsmooth.records.json.sheet import MOST_DEPTH, RECENT_COLUMNS, RECENT_KEYS, Scan, Sheet, intern
from streamsmooth.records.json.tokens import (
    OTHERWISE,
    QUOTE,
    same,
    skip_space,
    skip_space_within,
    skip_string,
    skip_word,
)
from streamsmooth.records.paths import CLOCK, EDGE_COLUMNS, NODE_COLUMNS, TEXT, Paths
from streamsmooth.records.time.text import read_iso
from streamsmooth.records.wire.batches import Bytes

MOST_MESSAGE_BYTES = 16 * 2**20

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA, _COLON = b"{}[],:"
_UNSURE, _FULL = -1, -2
_ROOT, _UNWANTED, _IN_ARRAY = 0, -1, -2


@inlined
def _scalar(scan: Scan, start: int, node: int, row: int) -> int:
    text, quoted = scan.text, scan.text[start] == QUOTE
    field = scan.nodes[node * NODE_COLUMNS + 2] if node >= 0 else -1
    use = scan.nodes[node * NODE_COLUMNS + 3] if field >= 0 else TEXT
    reading = use != TEXT
    if quoted and use == CLOCK:
        end, time = read_iso(text, start + 1)
        if end >= 0 and text[end] == QUOTE and CLOCK_FIRST <= time < CLOCK_END:
            scan.numbers[field * scan.rows + row], scan.codes[field * scan.rows + row] = time, NUMBER
            return end + 1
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
            scan.codes[cell] = intern(scan, field, start, end - start)
    return end


@inlined
def _read_key(scan: Scan, at: int, parent: int) -> tuple[int, int]:
    """Pass a key and its colon; return the place after them, and the node that the key leads to."""
    text, node = scan.text, _UNWANTED
    end, spelling = skip_string(text, at) if text[at] == QUOTE else (-1, 0)
    if end < 0 or (parent >= 0 and spelling == OTHERWISE):
        return _UNSURE, node
    if parent >= 0:
        size = end - at - 2
        edge, last = scan.nodes[parent * NODE_COLUMNS], scan.nodes[parent * NODE_COLUMNS + 1]
        while edge < last and node < 0:
            if scan.edges[edge] == size and same(text, at + 1, scan.keys, scan.edges[edge + 1], size):
                node = scan.edges[edge + 2]
            edge += EDGE_COLUMNS
    end = skip_space(text, end)
    return end + 1 if text[end] == _COLON else _UNSURE, node


@inlined
def _key(scan: Scan, at: int, parent: int, ordinal: int) -> tuple[int, int]:
    """As `_read_key`, but first expect the key that the last record had in this place.

    The processor can run ahead of a comparison that nearly always holds, but not of a search for a quote.
    """
    recent, entry = scan.recent, ordinal % RECENT_KEYS * RECENT_COLUMNS
    size = recent[entry + 1]
    if size and recent[entry + 2] == parent and same(scan.text, at, scan.text, recent[entry], size):
        return at + size, recent[entry + 3]
    end, node = _read_key(scan, at, parent)
    if end >= 0:
        recent[entry], recent[entry + 1], recent[entry + 2], recent[entry + 3] = at, end - at, parent, node
    return end, node


@inlined
def _first_visit(scan: Scan, node: int, record: int) -> bool:
    first, scan.visits[node] = scan.visits[node] != record + 1, record + 1
    return bool(first)


@inlined
def _record(scan: Scan, start: int, end: int, row: int, most_depth: int) -> int:
    """Lift the object at `start` into a row, and return the place after it."""
    text, stack, at, depth, node, keys = scan.text, scan.stack, start, 0, _ROOT, 0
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
            at, node = _key(scan, at, stack[depth - 1], keys)
            if at < 0 or (node >= 0 and not _first_visit(scan, node, start)):
                return _UNSURE
            at, keys = skip_space(text, at), keys + 1
    return _UNSURE


@inlined
def _message(scan: Scan, at: int, end: int, row: int) -> int:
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
    scan = Scan(
        pointer(data), pointer(paths.nodes), pointer(paths.edges), pointer(paths.keys),
        pointer(sheet.numbers), pointer(sheet.codes), pointer(sheet.tokens), pointer(sheet.slots),
        pointer(sheet.counts), pointer(sheet.visits), pointer(sheet.recent), pointer(sheet.stack),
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
