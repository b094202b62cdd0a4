"""A worker that keeps up: how long a record waits for its estimate, and what doing nothing costs."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from benchmarks.feeds.feed import Chunk
from benchmarks.feeds.wire import connect
from benchmarks.harness.agreement import Answer
from benchmarks.harness.job import Job
from benchmarks.harness.measuring import Crew, Tally, follow
from benchmarks.harness.rig import Rig
from benchmarks.harness.sources import send
from benchmarks.harness.topics import create
from benchmarks.harness.workloads import ESTIMATOR, Workload
from benchmarks.peers import product
from streamsmooth.arrays import Floats

RATE, PUBLISH_EVERY = 100_000, "100ms"
_TICK, _READ_EVERY = 0.01, 0.005
_LEAD_IN = 0.2
"""The share of the records that are not timed, while the streams are young."""
Arrivals = dict[str, list[tuple[int, float]]]
"""By stream, each estimate's count and when it was read."""


@dataclass(frozen=True)
class Latency:
    records: int
    median_ms: float
    p99_ms: float
    most_ms: float
    core_share: float


@dataclass(frozen=True)
class Idle:
    seconds: float
    core_share: float


def latency(rig: Rig, seconds: float) -> Latency:
    """Send records on a timetable, and time each from its due moment to the estimate that counts it."""
    workload = Workload(records=round(RATE * seconds), app={"worker.publish_every": PUBLISH_EVERY})
    chunks = list(workload.timed(round(RATE * _TICK)))
    answer, arrivals = Answer(workload, chunks), Arrivals()
    with rig.job(workload) as job:
        create(job.broker, job.source, workload.partitions)
        with (
            product.start(job) as worker,
            closing(follow(job, seconds=_READ_EVERY)) as spans,
            ThreadPoolExecutor(1) as pool,
        ):
            product.wait_until_shared([worker])
            crew, tally = Crew([worker]), Tally(spans)
            cpu, due = crew.cpu_seconds, time.monotonic() + _TICK * np.arange(len(chunks))
            sending = pool.submit(_send_on_time, job, chunks, due)
            for estimates in tally.until(answer.total):
                for estimate in estimates:
                    arrivals.setdefault(estimate["stream"], []).append((estimate["count"], time.monotonic()))
                worker.check()
                if sending.done():
                    sending.result()
            share = (crew.cpu_seconds - cpu) / (time.monotonic() - due[0])
    answer.check(ESTIMATOR, tally.latest)
    timed = waits(workload.names, chunks, due, arrivals)[round(_LEAD_IN * workload.records) :]
    median, p99, most = (1000 * np.quantile(timed, [0.5, 0.99, 1])).tolist()
    return Latency(timed.size, median, p99, most, float(share))


def waits(names: list[str], chunks: list[Chunk], due: Floats, arrivals: Arrivals) -> Floats:
    """Each record's seconds. A stream is folded in order, so a count of n covers its first n records."""
    stream = np.concatenate([chunk.stream for chunk in chunks])
    seconds = -np.repeat(due, [chunk.stream.size for chunk in chunks])
    for name, estimates in arrivals.items():
        counts, times = zip(*estimates, strict=True)
        seconds[stream == names.index(name)] += np.repeat(times, np.diff(counts, prepend=0))
    return seconds


def _send_on_time(job: Job, chunks: list[Chunk], due: Floats) -> None:
    feed = job.workload.feed
    with connect(job.broker) as wire:
        for chunk, moment in zip(chunks, due, strict=True):
            time.sleep(max(0, moment - time.monotonic()))
            send(wire, job.source, feed, chunk)


def idle(rig: Rig, seconds: float) -> Idle:
    """A worker with default settings that has published its streams, and gets no more records."""
    workload = Workload(records=200_000)
    with rig.job(workload) as job:
        create(job.broker, job.source, workload.partitions)
        _send_on_time(job, list(workload.timed()), np.zeros(1))
        with product.start(job) as worker, closing(follow(job)) as spans:
            crew = Crew([worker])
            Tally(spans).reach(workload.records, crew.check)
            crew.rest()
            before = crew.cpu_seconds
            time.sleep(seconds)
            crew.check()
            return Idle(seconds, (crew.cpu_seconds - before) / seconds)
