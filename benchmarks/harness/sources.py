"""Source topics that are filled in the ordinary way, by requests, and can be added to while workers run."""

import time
import uuid
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.feeds.batches import partitioned, split
from benchmarks.feeds.feed import Chunk, Feed
from benchmarks.feeds.wire import Wire, connect
from benchmarks.harness.topics import create
from benchmarks.harness.workloads import Workload


class Source(NamedTuple):
    topic: str
    records: int


def fill(broker: str, workload: Workload, records: int) -> Source:
    """Write so many of the workload's records to a new topic."""
    topic, feed = f"source-{uuid.uuid4().hex[:8]}", replace(workload.feed, records=records)
    create(broker, topic, feed.partitions)
    with connect(broker) as wire:
        for chunk in feed.timed():
            send(wire, topic, feed, chunk)
    return Source(topic, records)


def send(wire: Wire, topic: str, feed: Feed, chunk: Chunk) -> None:
    # A request takes one batch a partition.
    batches = partitioned(feed, chunk, np.zeros(feed.partitions, np.int64), round(1000 * time.time()))
    waiting = [(partition, split(data)) for partition, data in batches]
    while request := [(partition, batch) for partition, rest in waiting if (batch := next(rest, None))]:
        wire.produce(topic, request)
