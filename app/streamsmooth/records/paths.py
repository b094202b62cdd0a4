"""How a field's name reaches a value: each dot either enters a nested record or belongs to a key."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.records.wire.batches import Bytes

NODE_COLUMNS = 4
EDGE_COLUMNS = 3
TEXT, READING, CLOCK = range(3)
NOWHERE = object()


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
    """Where its edges start and end in flat `edges`, its field or -1, and how that is wanted."""
    edges: Integers
    """The key's size, its start in `keys`, and the node that it leads to."""
    keys: Bytes


def uses_of(fields: Mapping[str, bool], clocks: frozenset[str]) -> dict[str, int]:
    """Join what `wanted_fields` and `clock_fields` say."""
    return {field: CLOCK if field in clocks else READING if fields[field] else TEXT for field in fields}


def paths_to(fields: Mapping[str, int]) -> Paths:
    """Build the graph for fields, each marked as `TEXT`, a `READING` or a `CLOCK`."""
    parts = [tuple(field.split(".")) for field in fields]
    prefixes = list(dict.fromkeys(path[:length] for path in parts for length in range(len(path) + 1)))
    wanted = dict(zip(parts, enumerate(fields.values()), strict=True))
    nodes, edges, keys = [], list[tuple[int, ...]](), b""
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
    raw = json.dumps(key, ensure_ascii=False)[1:-1]
    escaped = re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], raw)
    return list(dict.fromkeys([raw.encode(), escaped.encode()]))
