"""Dead letters: an unreadable record as it came, with headers that say where it was and what is wrong."""

from collections.abc import Iterator

from aiokafka import TopicPartition

from streamsmooth.records.select.verdicts import Dead
from streamsmooth.records.wire.fetched import Messages
from streamsmooth.worker.runtime.clients import Outbox, Record

_LONGEST_MESSAGE = 1000
"""Characters of the error's text, which may quote the record. At 4 bytes each they fit in the reserve."""
# Kafka's framing of a header: two lengths of up to five bytes.
_FRAMING = 10
_RESERVE = 8192
"""Bytes kept free for the headers that are added here."""
_PART_BYTES = 2**20
"""Of compressed letters that a partition has in memory. Every estimator gets its own copy of a record."""


def fill(outbox: Outbox, letters: Iterator[Record]) -> bool:
    """Make the next letters ready to send, and return whether there may be more."""
    full = outbox.nbytes + _PART_BYTES
    for letter in letters:
        outbox.add(letter)
        # A large letter lies in the open batch, which the outbox does not count until it is sealed.
        if len(letter.value or b"") > _PART_BYTES:
            outbox.seal()
        if outbox.nbytes >= full:
            break
    outbox.seal()
    return outbox.nbytes >= full


def dead_letter(messages: Messages, dead: Dead, source: TopicPartition, estimator: str, most: int) -> Record:
    """A record of at most `most` bytes. If the original does not fit, its beginning does."""
    at = dead.message
    key = messages.key(at)
    value = messages.value(at)
    headers = [*messages.headers(at)]
    ours = {
        "topic": source.topic,
        "partition": source.partition,
        "offset": messages.offset[at],
        "estimator": estimator,
        "reason": dead.reason,
        "message": dead.text[:_LONGEST_MESSAGE],
    }
    size = len(key or b"") + len(value or b"")
    size += sum(len(name.encode()) + len(content or b"") + _FRAMING for name, content in headers)
    if size > (capacity := most - _RESERVE):
        headers = []
        key = key and key[: capacity // 2]
        value = value and value[: capacity - len(key or b"")]
        ours["cut_from_bytes"] = size
    return Record(
        key, value, headers + [(name, str(text).encode(errors="replace")) for name, text in ours.items()]
    )
