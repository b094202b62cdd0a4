"""A compiled pass over JSON messages that checks every byte and lifts the wanted fields into columns.

The scanner never calls a message bad. It takes those that it is sure of, and lists the others for
Python's parser: invalid ones, and odd ones such as those with a wanted key twice.
"""

import math

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.columns import ABSENT, NUMBER, PLAIN_TIME_END, PLAIN_TIME_FIRST
from streamsmooth.records.interning import InternTable, intern, is_full, pointers_to
from streamsmooth.records.json.numbers import read_number
from streamsmooth.records.json.object_keys import UNWANTED, first_reached, read_key
from streamsmooth.records.json.scan_arrays import (
    Scan,
    ScanArrays,
)
from streamsmooth.records.json.tokens import (
    QUOTE,
    skip_literal,
    skip_space,
    skip_space_within,
    skip_string,
)
from streamsmooth.records.limits import MOST_DEPTH, MOST_MESSAGE_BYTES
from streamsmooth.records.paths import (
    NODE_COLUMNS,
    NODE_FIELD,
    NODE_USE,
    PLAIN_TIME,
    TEXT,
    Paths,
)
from streamsmooth.records.time.text import read_iso
from streamsmooth.records.wire.batches import Bytes

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA = b"{}[],"
# In place of a position or a row: the message is left to Python, or the arrays are too small.
_UNSURE, _FULL = -1, -2
_ROOT = 0
# On the stack, in place of a node of the paths.
_IN_ARRAY = UNWANTED - 1


@inlined
def _scalar(scan: Scan, start: int, node: int, row: int) -> int:
    """Pass a number, string or literal, and store it if its node is wanted. Return the place after it."""
    text = scan.text
    quoted = scan.text[start] == QUOTE
    field = scan.nodes[node * NODE_COLUMNS + NODE_FIELD] if node >= 0 else -1
    use = scan.nodes[node * NODE_COLUMNS + NODE_USE] if field >= 0 else TEXT
    reading = use != TEXT
    if quoted and use == PLAIN_TIME:
        end, time = read_iso(text, start + 1)
        if end >= 0 and text[end] == QUOTE and PLAIN_TIME_FIRST <= time < PLAIN_TIME_END:
            scan.numbers[field * scan.rows + row] = time
            scan.codes[field * scan.rows + row] = NUMBER
            return end + 1
    if reading:
        end, number = read_number(text, start + quoted)
    else:
        # A call of its own, so that the compiler drops the arithmetic of a value that is not used.
        end = -1 if quoted else read_number(text, start)[0]
        number = math.nan
    if quoted and end >= 0 and text[end] == QUOTE:
        end += 1
    elif quoted or end < 0:
        end = skip_string(text, start)[0] if quoted else skip_literal(text, start)
        number = math.nan
    if field >= 0 and end >= 0:
        cell = field * scan.rows + row
        if reading and not math.isnan(number):
            scan.numbers[cell] = number
            scan.codes[cell] = NUMBER
        else:
            scan.codes[cell] = intern(scan.tokens, text, field, start, end - start)
    return end


@inlined
def _clear_row(scan: Scan, row: int) -> None:
    for field in range(scan.fields):
        scan.numbers[field * scan.rows + row] = math.nan
        scan.codes[field * scan.rows + row] = ABSENT


@inlined
def _record(scan: Scan, start: int, end: int, row: int, most_depth: int) -> int:
    """Lift the object at `start` into a row, and return the place after it."""
    text, stack = scan.text, scan.stack
    at = start
    depth = 0
    node = _ROOT
    keys = 0
    _clear_row(scan, row)
    while 0 <= at < end:
        opener = text[at]
        entered = False
        if (opener == _OPEN_OBJECT) | (opener == _OPEN_ARRAY):
            if depth == most_depth or (node >= 0 and scan.nodes[node * NODE_COLUMNS + NODE_FIELD] >= 0):
                return _UNSURE
            stack[depth] = node if opener == _OPEN_OBJECT else _IN_ARRAY
            depth += 1
            at = skip_space(text, at + 1)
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
                depth -= 1
                at = skip_space(text, at + 1)
            if text[at] != _COMMA:
                return _UNSURE
            at = skip_space(text, at + 1)
        node = UNWANTED
        if stack[depth - 1] != _IN_ARRAY:
            at, node = read_key(scan, at, stack[depth - 1], keys)
            if at < 0 or (node >= 0 and not first_reached(scan, node, start)):
                return _UNSURE
            at = skip_space(text, at)
            keys += 1
    return _UNSURE


@inlined
def _message(scan: Scan, at: int, end: int, row: int) -> int:
    """Lift one object, or an array of them; return the row after the last."""
    text = scan.text
    at = skip_space_within(text, at, end)
    listed = at < end and text[at] == _OPEN_ARRAY
    while True:
        at = skip_space_within(text, at + listed, end)
        if row == scan.rows or is_full(scan.tokens):
            return _FULL
        at = _record(scan, at, end, row, MOST_DEPTH - listed) if text[at] == _OPEN_OBJECT else _UNSURE
        if at < 0:
            return _UNSURE
        at = skip_space_within(text, at, end)
        row += 1
        if not listed:
            return row if at == end else _UNSURE
        if text[at] != _COMMA:
            closed = text[at] == _CLOSE_ARRAY and skip_space_within(text, at + 1, end) == end
            return row if closed else _UNSURE


@compiled
def scan_messages(
    data: Bytes, starts: Integers, sizes: Integers, paths: Paths, arrays: ScanArrays, tokens: InternTable
) -> tuple[int, int]:
    """Scan a batch, and count its rows and unsure messages. The rows are negative if they do not fit."""
    scan = Scan(
        pointer(data), pointer(paths.nodes), pointer(paths.edges), pointer(paths.keys),
        pointer(arrays.numbers), pointer(arrays.codes), pointer(arrays.reached_by), pointer(arrays.recent),
        pointer(arrays.stack), pointers_to(tokens), len(arrays.numbers), len(arrays.message),
    )  # fmt: skip
    message_of_row = pointer(arrays.message)
    index_of_row = pointer(arrays.index_in_message)
    unsure_messages = pointer(arrays.unsure)
    rows = 0
    unsure = 0
    for message in range(len(starts)):
        start = starts[message]
        size = sizes[message]
        after = _message(scan, start, start + size, rows) if 0 < size <= MOST_MESSAGE_BYTES else _UNSURE
        if after == _FULL:
            return _FULL, 0
        if after == _UNSURE:
            unsure_messages[unsure] = message
            unsure += 1
        for row in range(rows, after):
            message_of_row[row] = message
            index_of_row[row] = row - rows
        rows = max(rows, after)
    return rows, unsure
