"""How a field's name reaches a value: each dot either enters a nested record or belongs to a key."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.records.wire.batches import Bytes

NODE_COLUMNS = 4
NODE_EDGES_START, NODE_EDGES_END, NODE_FIELD, NODE_USE = range(NODE_COLUMNS)
EDGE_COLUMNS = 3
EDGE_KEY_BYTES, EDGE_KEY, EDGE_NODE = range(EDGE_COLUMNS)
TEXT, READING, PLAIN_TIME = range(3)
"""The uses of a field: as it is spelt, as a number, or as a time with no format."""
NOWHERE = object()
"""The value of a field that a record lacks, as None is that of a null."""


def look_up(record: Mapping[str, Any], field: str) -> Any:
    """Return a field's value, or `NOWHERE`. Where several keys lead to one, the longest wins.

    >>> look_up({"tags": {"host.name": "web1"}}, "tags.host.name")
    'web1'
    """
    if field in record:
        return record[field]
    dot = len(field)
    while (dot := field.rfind(".", 0, dot)) >= 0:
        inner = record.get(field[:dot])
        if isinstance(inner, dict) and (found := look_up(inner, field[dot + 1 :])) is not NOWHERE:
            return found
    return NOWHERE


def fields_of(record: Mapping[str, Any]) -> Iterator[str]:
    """Name every value of a record.

    >>> list(fields_of({"tags": {"host": "web1"}, "load": 0.5}))
    ['tags.host', 'load']
    """
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from (f"{key}.{inner}" for inner in fields_of(value))
        else:
            yield key


class Paths(NamedTuple):
    """The wanted fields as a graph for the scanner: a node for each prefix, an edge for each key."""

    nodes: Integers
    """A row for each node: where its edges start and end in flat `edges`, its field or -1, and its use."""
    edges: Integers
    """A row for each edge: its key's size, its start in `keys`, and the node that it leads to."""
    keys: Bytes


def uses_of(fields: Mapping[str, bool], plain_times: frozenset[str]) -> dict[str, int]:
    """The use of each field, from what `wanted_fields` and `plain_time_fields` say."""
    return {
        field: PLAIN_TIME if field in plain_times else READING if fields[field] else TEXT for field in fields
    }


def paths_to(fields: Mapping[str, int]) -> Paths:
    """Build the graph for fields, each marked as `TEXT`, a `READING` or a `PLAIN_TIME`."""
    parts = [tuple(field.split(".")) for field in fields]
    prefixes = list(dict.fromkeys(path[:length] for path in parts for length in range(len(path) + 1)))
    wanted = dict(zip(parts, enumerate(fields.values()), strict=True))
    nodes = []
    edges = list[tuple[int, ...]]()
    keys = b""
    for prefix in prefixes:
        first = len(edges)
        for node, longer in enumerate(prefixes):
            if len(longer) > len(prefix) and longer[: len(prefix)] == prefix:
                for key in _spellings(".".join(longer[len(prefix) :])):
                    edges.append((len(key), len(keys), node))
                    keys += key
        nodes.append((first * EDGE_COLUMNS, len(edges) * EDGE_COLUMNS, *wanted.get(prefix, (-1, TEXT))))
    return Paths(np.array(nodes, np.int64), np.array(edges, np.int64), np.array([*keys, *bytes(8)], np.uint8))


def _spellings(key: str) -> list[bytes]:
    """A key as JSON writers spell it: in UTF-8, and with all beyond ASCII escaped."""
    raw = json.dumps(key, ensure_ascii=False)[1:-1]
    escaped = re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], raw)
    return list(dict.fromkeys([raw.encode(), escaped.encode()]))
