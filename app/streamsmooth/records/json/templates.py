"""Reads messages that differ only in their values from an earlier one, as most messages of a topic do.

A template is a message's gaps: the keys, brackets, commas and spaces around its scalars. A message with the
same gaps around its own scalars has the same structure, which then needs no second check.
"""

import math

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled_borrowing, inlined
from streamsmooth.jit.instructions import Pointer, load_word
from streamsmooth.records.columns import ABSENT
from streamsmooth.records.interning import is_full
from streamsmooth.records.json.scalars import read_scalar
from streamsmooth.records.json.scan_arrays import (
    GAP_COLUMNS,
    GAP_FIELD,
    GAP_MASKS,
    GAP_SIZE,
    GAP_START,
    GAP_USE,
    GAP_WORDS,
    MOST_GAPS,
    Scan,
)
from streamsmooth.records.limits import MOST_MESSAGE_BYTES
from streamsmooth.records.spans import same_bytes

_KEPT_BYTES = 16  # of each gap, as two words: a key of 12 letters with its punctuation


@inlined
def note_gap(scan: Scan, gap: int, start: int, end: int, field: int, use: int) -> None:
    """Note the text before a scalar, with that scalar's field and use, or the text after the last."""
    if gap < MOST_GAPS:
        scan.gaps[gap * GAP_COLUMNS + GAP_START] = start
        scan.gaps[gap * GAP_COLUMNS + GAP_SIZE] = end - start
        scan.gaps[gap * GAP_COLUMNS + GAP_FIELD] = field
        scan.gaps[gap * GAP_COLUMNS + GAP_USE] = use


@inlined
def _keep_words(text: Pointer, gaps: Pointer, gap: int) -> None:
    """Keep a gap's first two words beside it, and masks for the bytes of them that belong to it."""
    for word in range(2):
        size = max(gaps[gap + GAP_SIZE] - 8 * word, 0)
        gaps[gap + GAP_WORDS + word] = load_word(text, gaps[gap + GAP_START] + 8 * word)
        gaps[gap + GAP_MASKS + word] = -1 if size >= 8 else (1 << 8 * size) - 1


@inlined
def _has_gap(text: Pointer, at: int, gaps: Pointer, gap: int) -> bool:
    """Whether the text at a place starts with one of the template's gaps."""
    differing = 0
    for word in range(2):
        differing |= (load_word(text, at + 8 * word) ^ gaps[gap + GAP_WORDS + word]) & gaps[
            gap + GAP_MASKS + word
        ]
    rest = gaps[gap + GAP_SIZE] - _KEPT_BYTES
    return not differing and (
        rest <= 0 or same_bytes(text, at + _KEPT_BYTES, text, gaps[gap + GAP_START] + _KEPT_BYTES, rest)
    )


@inlined
def _fits(scan: Scan, last: int, at: int, end: int, row: int) -> bool:
    """Lift a message into a row for as long as it fits the template. Return whether all of it does."""
    gaps = scan.gaps
    gap = 0
    while 0 <= at < end and _has_gap(scan.text, at, gaps, gap):
        at += gaps[gap + GAP_SIZE]
        if gap == last:
            return bool(at == end)
        at = read_scalar(scan, at, gaps[gap + GAP_FIELD], gaps[gap + GAP_USE], row)
        gap += GAP_COLUMNS
    return False


@inlined
def _clear_absent_fields(scan: Scan, last: int, first_row: int, count: int) -> None:
    """Mark the fields that the template lacks as absent in so many rows."""
    for field in range(scan.fields):
        present = False
        for gap in range(0, last, GAP_COLUMNS):
            present |= scan.gaps[gap + GAP_FIELD] == field
        if not present:
            first = field * scan.rows + first_row
            for cell in range(first, first + count):
                scan.numbers[cell] = math.nan
                scan.codes[cell] = ABSENT


@compiled_borrowing
def follow_template(
    scan: Scan, scalars: int, starts: Integers, sizes: Integers, message: int, row: int
) -> int:
    """Lift messages into a row each, until one does not fit the template. Return how many did."""
    last = scalars * GAP_COLUMNS
    for gap in range(0, last + 1, GAP_COLUMNS):
        _keep_words(scan.text, scan.gaps, gap)
    most = min(len(starts) - message, scan.rows - row)
    count = 0
    while count < most and not is_full(scan.tokens):
        start, size = starts[message + count], sizes[message + count]
        if size > MOST_MESSAGE_BYTES or not _fits(scan, last, start, start + size, row + count):
            break
        count += 1
    _clear_absent_fields(scan, last, row, count)
    return count
