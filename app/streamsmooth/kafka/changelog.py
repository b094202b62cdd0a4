"""The changelog's records: the table's rows, and the notes that say which cut they belong to.

A key is a JSON array, so that Kafka's own tools can show it. Every value is sealed.

    ["row", estimator, generation, stream, block]   a block of one stream's sums
    ["marks", estimator, generation]                its count of rows, the generation of its next new
                                                    stream, and the last position folded from each
                                                    source partition
    ["snapshot"]                                    the routed offset that all of those stand at
    ["published"]                                   the routed offset that the events stand at, and
                                                    each estimator's `Standing`
"""

from typing import Any, NamedTuple

import orjson

from streamsmooth.engine.storage.envelope import Format
from streamsmooth.errors import StateError

FORMAT = Format(version=1)
SNAPSHOT = orjson.dumps(["snapshot"])
PUBLISHED = orjson.dumps(["published"])


class Row(NamedTuple):
    """A key of the table."""

    estimator: str
    stream: str
    block: int


class Standing(NamedTuple):
    """What a shard has published of an estimator. It outlasts a reset, so that no generation is reused."""

    generation: int
    """The estimator's, in the manifest."""
    first: int
    latest: int
    """The range of generations that its streams have had since that began."""
    topic_id: str
    """Of the estimates topic."""
    max_streams: int
    """The shard's share, under which all blocks from the snapshot to the published offset were folded."""


def row_key(row: Row, generation: int) -> bytes:
    return orjson.dumps(["row", row.estimator, generation, row.stream, row.block])


def marks_key(estimator: str, generation: int) -> bytes:
    return orjson.dumps(["marks", estimator, generation])


def read_key(key: bytes, place: str) -> tuple[str, int, Row | None]:
    """The estimator and generation of a row or of marks, and the row if it is one."""
    try:
        parts = orjson.loads(key)
    except orjson.JSONDecodeError:
        parts = None
    match parts:
        case ["row", str(estimator), int(generation), str(stream), int(block)]:
            return estimator, generation, Row(estimator, stream, block)
        case ["marks", str(estimator), int(generation)]:
            return estimator, generation, None
    raise StateError(f"{place} has the key {key[:100]!r}: it is damaged, or needs a newer streamsmooth")


def write_note(content: object) -> bytes:
    return FORMAT.seal(orjson.dumps(content))


def read_note(value: bytes, place: str) -> Any:
    return orjson.loads(FORMAT.unseal(value, place))
