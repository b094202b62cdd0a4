"""Reads the keys of JSON objects for the scanner, and finds which wanted field each leads to."""

from streamsmooth.jit.decorators import inlined
from streamsmooth.records.json.scan_arrays import (
    RECENT_COLUMNS,
    RECENT_KEYS,
    RECENT_NODE,
    RECENT_PARENT,
    RECENT_SIZE,
    RECENT_START,
    Scan,
)
from streamsmooth.records.json.tokens import (
    OTHERWISE,
    QUOTE,
    skip_space,
    skip_string,
)
from streamsmooth.records.paths import (
    EDGE_COLUMNS,
    EDGE_KEY,
    EDGE_KEY_BYTES,
    EDGE_NODE,
    NODE_COLUMNS,
    NODE_EDGES_END,
    NODE_EDGES_START,
)
from streamsmooth.records.spans import same_bytes

UNWANTED = -1
"""In place of a node of the paths, for a key that leads to no wanted field."""
_COLON = ord(":")


@inlined
def _look_up_key(scan: Scan, at: int, parent: int) -> tuple[int, int]:
    """Pass a key and its colon; return the place after them or -1, and the node that the key leads to."""
    text = scan.text
    node = UNWANTED
    end, spelling = skip_string(text, at) if text[at] == QUOTE else (-1, 0)
    if end < 0 or (parent >= 0 and spelling == OTHERWISE):
        return -1, node
    if parent >= 0:
        size = end - at - 2
        edge = scan.nodes[parent * NODE_COLUMNS + NODE_EDGES_START]
        last = scan.nodes[parent * NODE_COLUMNS + NODE_EDGES_END]
        while edge < last and node < 0:
            same_size = scan.edges[edge + EDGE_KEY_BYTES] == size
            if same_size and same_bytes(text, at + 1, scan.keys, scan.edges[edge + EDGE_KEY], size):
                node = scan.edges[edge + EDGE_NODE]
            edge += EDGE_COLUMNS
    end = skip_space(text, end)
    return end + 1 if text[end] == _COLON else -1, node


@inlined
def read_key(scan: Scan, at: int, parent: int, ordinal: int) -> tuple[int, int]:
    """As `_look_up_key`, but first expect the key that the last record had in this place.

    The processor can run ahead of a comparison that nearly always holds, but not of a search for a quote.
    """
    recent = scan.recent
    entry = ordinal % RECENT_KEYS * RECENT_COLUMNS
    size = recent[entry + RECENT_SIZE]
    if (
        size
        and recent[entry + RECENT_PARENT] == parent
        and same_bytes(scan.text, at, scan.text, recent[entry + RECENT_START], size)
    ):
        return at + size, recent[entry + RECENT_NODE]
    end, node = _look_up_key(scan, at, parent)
    if end >= 0:
        recent[entry + RECENT_START] = at
        recent[entry + RECENT_SIZE] = end - at
        recent[entry + RECENT_PARENT] = parent
        recent[entry + RECENT_NODE] = node
    return end, node


@inlined
def first_reached(scan: Scan, node: int, record: int) -> bool:
    """Whether this is a record's first key that leads to a node. A second one is left to Python."""
    first = scan.reached_by[node] != record + 1
    scan.reached_by[node] = record + 1
    return bool(first)
