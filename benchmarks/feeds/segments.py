"""A feed as the files of a topic, which are written once and then linked into a new topic for each program.

A broker adopts the segments that it finds in a new partition's folder, and verifies every batch's checksum.
That is far quicker than producing, above all with one record in a batch, where each would be a request.

The first timed batch of each partition opens a transaction. So a committed reader gets the warm-up and no
more until `release` commits it, and then finds the whole backlog waiting.
"""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from benchmarks.feeds.batches import opening_transaction, partitioned
from benchmarks.feeds.feed import Feed
from benchmarks.feeds.wire import connect
from benchmarks.harness.topics import create
from streamsmooth.demo.broker import Broker

# An id far above any that the broker hands out.
_PRODUCER = 1 << 40
# Kafka's default size of a log segment.
_SEGMENT_BYTES = 1 << 30


class Segments:
    """A feed's log segments, written when this is made. `folder` must be on the broker's file system."""

    def __init__(self, feed: Feed, folder: Path) -> None:
        self.feed = feed
        self.folder = folder
        self._ends = np.zeros(feed.partitions, np.int64)
        now = round(1000 * time.time())
        files = dict[int, BinaryIO]()
        in_transaction = set[int]()
        with ExitStack() as stack:
            for timed, chunks in enumerate([feed.warming(), feed.timed()]):
                for chunk in chunks:
                    offsets = self._ends.copy()
                    for partition, batches in partitioned(feed, chunk, self._ends, now):
                        if partition not in files or files[partition].tell() > _SEGMENT_BYTES:
                            (folder / str(partition)).mkdir(parents=True, exist_ok=True)
                            path = folder / str(partition) / _named(offsets[partition])
                            files[partition] = stack.enter_context(path.open("wb"))
                        if timed and partition not in in_transaction:
                            in_transaction.add(partition)
                            batches = opening_transaction(batches, _PRODUCER)
                        files[partition].write(batches)

    def plant(self, broker: Broker, topic: str) -> None:
        """Create a topic that holds these records."""
        for partition, end in enumerate(self._ends.tolist()):
            log = broker.folder / "data" / f"{topic}-{partition}"
            log.mkdir()
            for segment in self.folder.glob(f"{partition}/*.log"):
                (log / segment.name).hardlink_to(segment)
            (log / _named(end)).touch()  # for the broker to append to, since the others are shared
        if (ends := create(broker.address, topic, self.feed.partitions)) != self._ends.tolist():
            raise RuntimeError(f"{topic}: its partitions must end at {self._ends.tolist()}, got {ends}")

    def recall(self) -> None:
        """Read the files once, so that no program pays for bringing them back into memory."""
        buffer = bytearray(2**20)
        for segment in self.folder.glob("*/*.log"):
            with segment.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    def release(self, broker: Broker, topic: str) -> None:
        """Commit the transaction that holds the timed records back."""
        with connect(broker.address) as wire:
            for partition in range(self.feed.partitions):
                wire.commit(topic, partition, _PRODUCER)


def _named(offset: int) -> str:
    return f"{offset:020}.log"
