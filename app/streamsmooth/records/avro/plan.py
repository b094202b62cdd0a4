"""A schema and the wanted fields, as a graph for the Avro scanner."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.records.avro.scanner import (
    ARRAY,
    BOOLEAN,
    CHOICE,
    DECIMAL,
    FIXED,
    LONG,
    MAP,
    NODE_COLUMNS,
    RECORD,
    SIZED,
    UNION,
)
from streamsmooth.records.avro.schema import Schema

Path = tuple[str, ...]
ROOT: Path = ()

_SCALARS = {
    "null": (FIXED, 0),
    "float": (FIXED, 4),
    "double": (FIXED, 8),
    "boolean": (CHOICE, BOOLEAN),
    "int": (LONG, 0),
    "long": (LONG, 0),
    "string": (SIZED, 0),
    "bytes": (SIZED, 0),
}
# Longer than any message. A schema may claim any size, which must not overflow the scanner's positions.
_MOST_FIXED_BYTES = 2**31


class Plan(NamedTuple):
    """A schema as the scanner's graph. A node is known by where its row starts in flat `nodes`."""

    nodes: Integers
    links: Integers
    slots: dict[Path, int]
    """The slot of each wanted path, of the maps that they pass through, and of a root that is no record."""
    types: dict[int, dict[str, Any]]
    """The Avro type of each node that has a slot."""


def plan_for(schema: Schema, wanted: Collection[Path]) -> Plan:
    """Build the graph. A type has one node wherever nothing in it is wanted, so recursion stays finite."""
    leading = {path[:length] for path in wanted for length in range(len(path) + 1)}
    places: dict[tuple[Any, Path | None], int] = {}
    queue: list[tuple[Any, Path | None]] = []

    def node_of(part: Any, path: Path | None) -> int:
        part = schema.named[part] if isinstance(part, str) and part not in _SCALARS else part
        path = path if path in leading else None
        key = part if isinstance(part, str) else id(part), path
        if key not in places:
            places[key] = len(queue) * NODE_COLUMNS
            queue.append(({"type": part} if isinstance(part, str) else part, path))
        return places[key]

    nodes = list[int]()
    links = list[int]()
    slots = dict[Path, int]()
    types = {}
    node_of(schema.root, ROOT)
    for part, path in queue:
        kind, count, children = _shape(part, path)
        slot = -1
        if (
            path is not None
            and kind != UNION
            and (path in wanted or kind == MAP or (not path and kind != RECORD))
        ):
            slot = slots.setdefault(path, len(slots))
            types[len(nodes)] = part
        nodes += kind, len(links), count, slot
        links += [node_of(*child) for child in children]
    return Plan(np.array(nodes, np.int64), np.array(links, np.int64), slots, types)


def _shape(part: Any, path: Path | None) -> tuple[int, int, list[tuple[Any, Path | None]]]:
    """A type's kind, count and children."""
    if isinstance(part, list):
        return UNION, len(part), [(branch, path) for branch in part]
    name = part["type"]
    if name in ("record", "error"):
        fields = [
            (each["type"], None if path is None else (*path, str(each["name"]))) for each in part["fields"]
        ]
        return RECORD, len(fields), fields
    if name in ("array", "map"):
        return (ARRAY, 1, [(part["items"], None)]) if name == "array" else (MAP, 1, [(part["values"], None)])
    if name == "enum":
        return CHOICE, len(part["symbols"]), []
    kind, count = (FIXED, min(part["size"], _MOST_FIXED_BYTES)) if name == "fixed" else _SCALARS[name]
    return DECIMAL if is_decimal(part) else kind, count, []


def is_decimal(part: dict[str, Any]) -> bool:
    """Whether an Avro type is a decimal."""
    return part.get("logicalType") == "decimal" and part["type"] in ("bytes", "fixed")
