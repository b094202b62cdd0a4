"""One partition's fetched bytes as messages, with no Python object for any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.errors import StreamsmoothError
from streamsmooth.records.wire.batches import (
    BATCH_COLUMNS,
    CODEC,
    COUNT,
    FIRST,
    HEADER,
    KEY,
    KEY_BYTES,
    LAST,
    MESSAGE_ROWS,
    NEXT_OFFSET,
    OFFSET,
    OLD_FORMAT,
    PADDING,
    SMALLEST_RECORD_BYTES,
    SOUND,
    TIMESTAMP,
    VALUE,
    VALUE_BYTES,
    Bytes,
    cut_messages,
    find_batches,
    varint,
)
from streamsmooth.records.wire.compression import Decompressor
from streamsmooth.records.wire.header import HEADER_BYTES

CALL_BYTES = 8 * 2**20
"""How much one call decompresses, unless its first batch alone is larger. It bounds a fetch's memory."""
# Over a hundred times Kafka's default limit on a compressed batch, which real records do not reach.
MOST_BATCH_BYTES = 128 * 2**20
_DAMAGED = "is damaged: its checksum or its lengths do not match its bytes"
_OLD = "has a message format from before Kafka 0.11; only format 2 can be read"


@dataclass(frozen=True)
class Messages:
    """Committed messages in order of offset, as places in one array of bytes."""

    data: Bytes
    """Ends with zero bytes, which stop any scan."""
    table: Integers
    """One column a message; `batches` names the rows."""
    end: int
    """The next offset to fetch."""
    more: bool = False
    """Whether the fetched bytes may hold whole batches from `end` on, which another call will give."""
    unreadable: str | None = None
    """Why a batch could not be decompressed. It is then the only message, with its bytes as the value."""

    def __len__(self) -> int:
        return int(self.table.shape[1])

    @property
    def offset(self) -> Integers:
        """Each message's offset."""
        return self.table[OFFSET, :]

    @property
    def timestamp(self) -> Integers:
        """Each message's time in milliseconds since the epoch; -1 where it has none."""
        return self.table[TIMESTAMP, :]

    def among(self, places: Integers) -> "Messages":
        """Some of the messages, in the same bytes."""
        return replace(self, table=self.table.take(places, axis=1))

    def key(self, message: int) -> bytes | None:
        """A copy of one message's key."""
        return self._copy(self.table.item(KEY, message), self.table.item(KEY_BYTES, message))

    def value(self, message: int) -> bytes | None:
        """A copy of one message's value; None for a tombstone."""
        at, size = self.table.item(VALUE, message), self.table.item(VALUE_BYTES, message)
        return self._copy(at, size)

    def headers(self, message: int) -> list[tuple[str, bytes | None]]:
        """One message's headers, in order."""
        read = varint.py_func  # type: ignore[attr-defined]
        data = self.data.data
        value, size = self.table[VALUE : VALUE_BYTES + 1, message].tolist()
        count, at = read(data, value + max(size, 0))
        headers = []
        for _ in range(count):
            name_bytes, name = read(data, at)
            size, at = read(data, name + name_bytes)
            headers.append((str(data[name : name + name_bytes], errors="replace"), self._copy(at, size)))
            at += max(size, 0)
        return headers

    def _copy(self, at: int, size: int) -> bytes | None:
        return None if size < 0 else self.data[at : at + size].tobytes()


def messages_of(values: Sequence[bytes]) -> Messages:
    """Messages with these values, offsets from 0, and neither keys nor times."""
    sizes = np.fromiter(map(len, values), np.int64, len(values))
    table = np.full((MESSAGE_ROWS, len(values)), -1, np.int64)
    table[OFFSET] = np.arange(len(values))
    table[VALUE_BYTES] = sizes
    table[VALUE] = np.cumsum(sizes + 1) - sizes - 1
    # The zero byte after each value says that it has no headers.
    return Messages(_padded(b"\0".join(values)), table, len(values))


def unpack(fetched: bytes, start: int, aborted: Sequence[tuple[int, int]]) -> Messages:
    """Cut what a fetch returned for one partition into its committed messages from `start` on.

    `aborted` holds the response's (producer id, first offset) pairs. A cut last batch is left for
    the next fetch, as is whatever would decompress past `CALL_BYTES`: go on from `.end`.
    """
    data = _padded(fetched)
    ordered = np.array(sorted(aborted, key=lambda pair: pair[1]), np.int64).reshape(-1, 2)
    producers = np.array(sorted({producer for producer, _ in aborted}), np.int64)
    batches = np.empty((len(fetched) // HEADER_BYTES, BATCH_COLUMNS), np.int64)
    found, end, fault = find_batches(
        data, start, ordered, producers, np.zeros(len(producers) + 1, np.bool_), batches
    )
    if fault != SOUND:
        cause = _OLD if fault == OLD_FORMAT else _DAMAGED
        raise StreamsmoothError(f"the record batch fetched at offset {end} {cause}")
    batches = batches[:found]
    if batches[:, CODEC].any():
        data, fitted = _expand(fetched, batches, CALL_BYTES)
        if not fitted:
            data, fitted = _expand(fetched, batches[:1], MOST_BATCH_BYTES)
        if not fitted:
            return _unreadable(fetched, batches[0], start)
        if fitted < found:
            batches = batches[:fitted]
            end = int(batches[-1, NEXT_OFFSET])
    return Messages(data, _cut(data, batches, start), end, more=len(batches) < found)


def _padded(content: bytes, capacity: int = 0) -> Bytes:
    """A copy of some bytes, with `capacity` more to write to, and then zeros for padding."""
    data = np.empty(len(content) + capacity + PADDING, np.uint8)
    data.data[: len(content)] = content
    data[-PADDING:] = 0
    return data


def _expand(fetched: bytes, batches: Integers, capacity: int) -> tuple[Bytes, int]:
    """Decompress batches to the end of a copy of `fetched` and point them there; say how many fitted."""
    data = _padded(fetched, capacity)
    source = memoryview(fetched)
    target = data.data[:-PADDING]
    at = len(fetched)
    spans = []
    decompress = Decompressor().decompress
    for first, last, codec in batches[:, FIRST : CODEC + 1].tolist():
        if codec:
            if (size := decompress(codec, source[first:last], target[at:])) is None:
                break
            first = at
            last = at + size
            at += size
        spans.append((first, last))
    if spans:
        batches[: len(spans), FIRST : LAST + 1] = spans
    data[at : at + PADDING] = 0
    return data[: at + PADDING], len(spans)


def _cut(data: Bytes, batches: Integers, start: int) -> Integers:
    """The table of the messages in uncompressed batches, from offset `start` on."""
    # A false count must not decide how much memory is taken.
    capacity = (batches[:, LAST] - batches[:, FIRST]) // SMALLEST_RECORD_BYTES
    table = np.empty((MESSAGE_ROWS, np.minimum(batches[:, COUNT], capacity).sum()), np.int64)
    found, damaged = cut_messages(data, batches, start, table)
    if damaged >= 0:
        last = batches[damaged, NEXT_OFFSET] - 1
        raise StreamsmoothError(f"the record batch that ends at offset {last} {_DAMAGED}")
    return table[:, :found]


def _unreadable(fetched: bytes, batch: Integers, start: int) -> Messages:
    """A batch that no retry could open becomes a dead letter, or it would stop its partition for good."""
    whole = messages_of([fetched[batch[HEADER] : batch[LAST]]])
    end = int(batch[NEXT_OFFSET])
    whole.offset[0] = max(start, end - 1)
    why = f"a batch of {batch[COUNT]:,} messages must decompress to at most {MOST_BATCH_BYTES:,} bytes"
    return Messages(
        whole.data, whole.table, end, more=True, unreadable=f"{why}; this one is larger, or damaged"
    )
