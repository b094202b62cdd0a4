"""Reads a record that differs only in its values from an earlier one, as most records of a topic do.

A template is the text around an earlier record's scalars: its keys, brackets, commas and spaces. A record
with the same text around its own scalars has the same structure, which then needs no second check.
"""

from streamsmooth.jit.decorators import inlined
from streamsmooth.records.json.scalars import read_scalar
from streamsmooth.records.json.scan_arrays import GAP_COLUMNS, GAP_NODE, GAP_SIZE, GAP_START, MOST_GAPS, Scan
from streamsmooth.records.spans import same_bytes


@inlined
def note_gap(scan: Scan, gap: int, start: int, end: int, node: int) -> None:
    """Note the text before a record's scalar, which has this node, or the text after its last."""
    if gap < MOST_GAPS:
        scan.gaps[gap * GAP_COLUMNS + GAP_START] = start
        scan.gaps[gap * GAP_COLUMNS + GAP_SIZE] = end - start
        scan.gaps[gap * GAP_COLUMNS + GAP_NODE] = node


@inlined
def follow_template(scan: Scan, scalars: int, at: int, end: int, row: int) -> int:
    """Lift a record that fits the template of so many scalars. Return the place after it, or else -1."""
    gap = 0
    while 0 <= at < end:
        size = scan.gaps[gap + GAP_SIZE]
        if not same_bytes(scan.text, at, scan.text, scan.gaps[gap + GAP_START], size):
            break
        if gap == scalars * GAP_COLUMNS:
            return int(at + size)
        at = read_scalar(scan, at + size, scan.gaps[gap + GAP_NODE], row)
        gap += GAP_COLUMNS
    return -1
