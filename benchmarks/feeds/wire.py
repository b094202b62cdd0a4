"""Two requests of Kafka's protocol that client libraries do not offer."""

import socket
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# The requests' API keys.
_PRODUCE, _WRITE_TXN_MARKERS = 0, 27


class Wire:
    """A connection to a lone broker."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def produce(self, topic: str, batches: Iterable[tuple[int, bytes]]) -> None:
        """Append one ready-made batch to each of these partitions."""
        # The broker numbers the records, and wants each batch's first offset to be 0.
        parts = [struct.pack(">iiq", partition, len(batch), 0) + batch[8:] for partition, batch in batches]
        name = struct.pack(">h", len(topic)) + topic.encode()
        # No transaction, all acknowledgements, a timeout, and one topic.
        head = struct.pack(">hhii", -1, -1, 30_000, 1) + name + struct.pack(">i", len(parts))
        reply = self._ask(_PRODUCE, 3, b"".join([head, *parts]))[4 + len(name) + 4 : -4]
        _require([error for _, error, _, _ in struct.iter_unpack(">ihqq", reply)], f"producing to {topic}")

    def commit(self, topic: str, partition: int, producer: int) -> None:
        """Write the marker that ends a producer's transaction, as its coordinator would."""
        # This version has compact lengths, which count one more, and empty tags after each structure.
        place = bytes([2, len(topic) + 1]) + topic.encode() + struct.pack(">bib", 2, partition, 0)
        marker = struct.pack(">qh?", producer, 0, True) + place + struct.pack(">ib", 0, 0)
        reply = self._ask(_WRITE_TXN_MARKERS, 1, b"\0\2" + marker + b"\0")
        _require(struct.unpack(">h", reply[-6:-4]), f"committing {topic}")

    def _ask(self, key: int, version: int, body: bytes) -> bytes:
        header = struct.pack(">hhih", key, version, 0, -1)
        self._connection.sendall(struct.pack(">i", len(header) + len(body)) + header + body)
        size = int.from_bytes(self._connection.recv(4, socket.MSG_WAITALL))
        if not size:
            raise ConnectionError(f"the broker hung up on request {key}")
        return self._connection.recv(size, socket.MSG_WAITALL)[4:]


@contextmanager
def connect(broker: str) -> Iterator[Wire]:
    host, port = broker.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        yield Wire(connection)


def _require(errors: Iterable[int], what: str) -> None:
    if failed := set(errors) - {0}:
        raise RuntimeError(f"{what}: Kafka answered with error {min(failed)}")
