"""A compiled pass over JSON messages that checks every byte and lifts the wanted fields into columns.

The scanner never calls a message bad. It takes those that it is sure of, and lists the others for
Python's parser: invalid ones, and odd ones such as those with a wanted key twice.
"""

import math

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.columns import ABSENT
from streamsmooth.records.interning import InternTable, is_full, pointers_to
from streamsmooth.records.json.object_keys import UNWANTED, first_reached, read_key
from streamsmooth.records.json.scalars import read_scalar
from streamsmooth.records.json.scan_arrays import MOST_GAPS, Scan, ScanArrays
from streamsmooth.records.json.templates import follow_template, note_gap
from streamsmooth.records.json.tokens import skip_space, skip_space_within
from streamsmooth.records.limits import MOST_DEPTH, MOST_MESSAGE_BYTES
from streamsmooth.records.paths import NODE_COLUMNS, NODE_FIELD, NODE_USE, TEXT, Paths
from streamsmooth.records.wire.batches import Bytes

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA = b"{}[],"
# In place of a position or a row: the message is left to Python, or the arrays are too small.
_UNSURE, _FULL = -1, -2
_ROOT = 0
# On the stack, in place of a node of the paths.
_IN_ARRAY = UNWANTED - 1
_NO_TEMPLATE = -1
# Messages that are walked after one that did not fit the template. So where shapes vary, few are read twice.
_WALKS_AFTER_MISFIT = 16


@inlined
def _clear_row(scan: Scan, row: int) -> None:
    for field in range(scan.fields):
        scan.numbers[field * scan.rows + row] = math.nan
        scan.codes[field * scan.rows + row] = ABSENT


@inlined
def _record(scan: Scan, gap_start: int, start: int, end: int, row: int, most_depth: int) -> tuple[int, int]:
    """Lift the object at `start` into a row, and note its gaps, as if it filled `gap_start` to `end`.

    Returns the place after it, and its number of scalars.
    """
    text, stack = scan.text, scan.stack
    at = start
    depth = 0
    node = _ROOT
    keys = scalars = 0
    _clear_row(scan, row)
    while 0 <= at < end:
        opener = text[at]
        entered = False
        if (opener == _OPEN_OBJECT) | (opener == _OPEN_ARRAY):
            if depth == most_depth or (node >= 0 and scan.nodes[node * NODE_COLUMNS + NODE_FIELD] >= 0):
                break
            stack[depth] = node if opener == _OPEN_OBJECT else _IN_ARRAY
            depth += 1
            at = skip_space(text, at + 1)
            entered = text[at] != (_CLOSE_OBJECT if opener == _OPEN_OBJECT else _CLOSE_ARRAY)
        else:
            field = scan.nodes[node * NODE_COLUMNS + NODE_FIELD] if node >= 0 else -1
            use = scan.nodes[node * NODE_COLUMNS + NODE_USE] if field >= 0 else TEXT
            note_gap(scan, scalars, gap_start, at, field, use)
            scalars += 1
            at = gap_start = read_scalar(scan, at, field, use, row)
            if at < 0:
                break
            at = skip_space(text, at)
        if not entered:
            while text[at] == (_CLOSE_ARRAY if stack[depth - 1] == _IN_ARRAY else _CLOSE_OBJECT):
                if depth == 1:
                    note_gap(scan, scalars, gap_start, end, -1, TEXT)
                    return at + 1, scalars
                depth -= 1
                at = skip_space(text, at + 1)
            if text[at] != _COMMA:
                break
            at = skip_space(text, at + 1)
        node = UNWANTED
        if stack[depth - 1] != _IN_ARRAY:
            at, node = read_key(scan, at, stack[depth - 1], keys)
            if at < 0 or (node >= 0 and not first_reached(scan, node, start)):
                break
            at = skip_space(text, at)
            keys += 1
    return _UNSURE, 0


@inlined
def _message(scan: Scan, start: int, end: int, row: int) -> tuple[int, int]:
    """Lift one object, or an array of them. Return the row after the last, and the template's scalars."""
    text = scan.text
    at = skip_space_within(text, start, end)
    listed = at < end and text[at] == _OPEN_ARRAY
    while True:
        at = skip_space_within(text, at + listed, end)
        if row == scan.rows or is_full(scan.tokens):
            return _FULL, _NO_TEMPLATE
        if text[at] != _OPEN_OBJECT:
            return _UNSURE, _NO_TEMPLATE
        at, scalars = _record(scan, start, at, end, row, MOST_DEPTH - listed)
        if at < 0:
            return _UNSURE, _NO_TEMPLATE
        at = skip_space_within(text, at, end)
        row += 1
        if not listed:
            return (
                row if at == end else _UNSURE,
                scalars if at == end and scalars < MOST_GAPS else _NO_TEMPLATE,
            )
        if text[at] != _COMMA:
            closed = text[at] == _CLOSE_ARRAY and skip_space_within(text, at + 1, end) == end
            return row if closed else _UNSURE, _NO_TEMPLATE


@compiled
def scan_messages(
    data: Bytes, starts: Integers, sizes: Integers, paths: Paths, arrays: ScanArrays, tokens: InternTable
) -> tuple[int, int]:
    """Scan a batch, and count its rows and unsure messages. The rows are negative if they do not fit."""
    scan = Scan(
        pointer(data), pointer(paths.nodes), pointer(paths.edges), pointer(paths.keys),
        pointer(arrays.numbers), pointer(arrays.codes), pointer(arrays.reached_by), pointer(arrays.recent),
        pointer(arrays.gaps), pointer(arrays.stack), pointers_to(tokens),
        len(arrays.numbers), len(arrays.message),
    )  # fmt: skip
    message_of_row = pointer(arrays.message)
    index_of_row = pointer(arrays.index_in_message)
    unsure_messages = pointer(arrays.unsure)
    rows = unsure = message = walks = 0
    while message < len(starts):
        start = starts[message]
        size = sizes[message]
        after, scalars = _UNSURE, _NO_TEMPLATE
        if 0 < size <= MOST_MESSAGE_BYTES:
            after, scalars = _message(scan, start, start + size, rows)
        if after == _FULL:
            return _FULL, 0
        if after == _UNSURE:
            unsure_messages[unsure] = message
            unsure += 1
        for row in range(rows, after):
            message_of_row[row] = message
            index_of_row[row] = row - rows
        rows = max(rows, after)
        message += 1
        walks -= 1
        if scalars != _NO_TEMPLATE and walks <= 0:
            walks = _WALKS_AFTER_MISFIT
            for _ in range(follow_template(scan, scalars, starts, sizes, message, rows)):
                message_of_row[rows] = message
                index_of_row[rows] = 0
                rows += 1
                message += 1
    return rows, unsure
