"""One run of one program, watched from outside until it has published everything."""

import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.job import Job, Peer
from benchmarks.sources import Source
from streamsmooth.demo.lifetime import scratch_folder

_PATIENCE = 600
"""Seconds without a new estimate after which a run has failed. A first run compiles."""
_SAMPLE_EVERY = 0.1


class Sample(NamedTuple):
    published: int
    """Observations that the committed estimates account for."""
    cpu_seconds: float
    """Of all its threads, user and system, since it was launched."""
    resident_bytes: int


@dataclass(frozen=True)
class Run:
    samples: list[Sample]

    def rate_beyond(self, shorter: "Run") -> float:
        """Observations a CPU-second. Start-up and warm-up are in both runs, and cancel."""
        long, short = self.samples[-1], shorter.samples[-1]
        return (long.published - short.published) / (long.cpu_seconds - short.cpu_seconds)

    def peak_bytes(self, share: float) -> int:
        """The most resident memory seen until this share of the observations was published."""
        limit = share * self.samples[-1].published
        return max(sample.resident_bytes for sample in self.samples if sample.published <= limit)


def measure(peer: Peer, broker: str, source: Source) -> Run:
    """Launch a program on a full topic, and check its final estimates."""
    latest: dict[str, Any] = {}
    samples = [Sample(0, 0, 0)]
    with scratch_folder("streamsmooth-bench-") as folder:
        job = Job(f"bench-{uuid.uuid4().hex[:8]}", broker, source.topic, source.workload, folder)
        with peer.start(job) as child:
            process, heard = psutil.Process(child.process.pid), time.monotonic()
            for events in follow(job):
                child.check()
                if events:
                    heard = time.monotonic()
                elif time.monotonic() - heard > _PATIENCE:
                    raise TimeoutError(f"{peer.title} stalled at {samples[-1]}:\n{child.output()[-2000:]}")
                latest |= {event["stream"]: event for event in events}
                published, cpu = sum(event["count"] for event in latest.values()), process.cpu_times()
                samples.append(Sample(published, cpu.user + cpu.system, process.memory_info().rss))
                if published >= source.records:
                    break
    source.check(peer.title, latest)
    return Run(samples)


def follow(job: Job) -> Iterator[list[Any]]:
    """The estimates committed in each tenth of a second, from before their topic exists."""
    options = {"bootstrap.servers": job.broker, "group.id": "unused", "isolation.level": "read_committed"}
    with closing(Consumer({**options, "enable.auto.commit": False, "fetch.wait.max.ms": 100})) as consumer:
        # Asking for all topics creates none.
        while not (topic := consumer.list_topics().topics.get(job.estimates)) or not topic.partitions:
            time.sleep(_SAMPLE_EVERY)
            yield []
        consumer.assign([TopicPartition(job.estimates, part, OFFSET_BEGINNING) for part in topic.partitions])
        while True:
            messages = consumer.consume(10_000, _SAMPLE_EVERY)
            yield [orjson.loads(value) for m in messages if not m.error() and (value := m.value())]
