"""How long estimates pause when a worker joins, leaves or is killed: `python -m benchmarks.failover`."""

import itertools
import re
import signal
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime

import cyclopts
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from benchmarks.harness.job import Job
from benchmarks.harness.measuring import follow
from benchmarks.harness.sources import fill
from benchmarks.harness.workloads import WORKLOADS
from benchmarks.peers import product
from streamsmooth.demo.broker import Broker
from streamsmooth.demo.lifetime import Child, scratch_folder

_SHARDS = 8
_TICK = 0.1
_RESTORED = re.compile(r"^(\S+ \S+) INFO shard (\d+): restored", re.MULTILINE)
Arrivals = list[tuple[float, int]]
"""When a committed reader got estimates, and from which shard."""


def _produce(job: Job, rate: int, stop: threading.Event) -> None:
    producer, messages = Producer({"bootstrap.servers": job.broker}), job.workload.messages(10**10)
    for tick in itertools.count(time.monotonic(), _TICK):
        for key, value in itertools.islice(messages, round(rate * _TICK)):
            producer.produce(job.source, value, key)
        producer.flush()
        if stop.wait(tick - time.monotonic()):
            return


def _watch(job: Job, arrivals: Arrivals, stop: threading.Event) -> None:
    options = {"bootstrap.servers": job.broker, "group.id": "unused", "isolation.level": "read_committed"}
    with closing(Consumer({**options, "enable.auto.commit": False, "fetch.wait.max.ms": 100})) as consumer:
        consumer.assign([TopicPartition(job.estimates, shard, OFFSET_END) for shard in range(_SHARDS)])
        while not stop.is_set():
            shards = {message.partition() or 0 for message in consumer.consume(1000, _TICK)}
            arrivals += [(time.time(), shard) for shard in shards]


def _report(event: str, began: float, workers: list[Child], arrivals: Arrivals, seconds: float) -> None:
    """A moved shard pauses from the event, or from its old owner's last estimates, until its next."""
    time.sleep(began + seconds - time.time())
    logged = (found for worker in workers for found in _RESTORED.findall(worker.output()))
    restores = [
        (at, int(shard)) for text, shard in logged if (at := datetime.fromisoformat(text).timestamp()) > began
    ]
    pauses = []
    for restored, shard in restores:
        times = [began, *(at for at, which in arrivals if which == shard and at > began), float("inf")]
        pauses.append(min(at for at in times if at > restored) - max(at for at in times if at <= restored))
    flow = [began, *(at for at, _ in arrivals if at > began), time.time()]
    silence = max(later - earlier for earlier, later in itertools.pairwise(flow))
    moved = f"{len(restores)} of {_SHARDS} | {min(pauses):.1f} to {max(pauses):.1f} s"
    print(f"| {event} | {moved} | {silence:.1f} s |", flush=True)


def main(*, streams: int = 10_000, history: int = 600, rate: int = 20_000, seconds: float = 40) -> None:
    """Give default streams a `history` of observations each, then move shards while records keep coming."""
    workload = replace(WORKLOADS["many-streams"], streams=streams)
    with Broker(heap="1g") as broker, ExitStack() as stack:
        source, stop, arrivals = (
            fill(broker.address, workload, streams * history),
            threading.Event(),
            Arrivals(),
        )
        job = Job(
            "failover",
            broker.address,
            source.topic,
            workload,
            stack.enter_context(scratch_folder("failover-")),
        )

        def start() -> Child:
            folder = stack.enter_context(scratch_folder("failover-"))
            return stack.enter_context(product.start(replace(job, folder=folder)))

        first, counts = start(), dict[str, int]()
        for events in follow(job):
            first.check()
            counts |= {event["stream"]: event["count"] for event in events}
            if sum(counts.values()) == source.records:
                break
        for task, argument in ((_produce, rate), (_watch, arrivals)):
            threading.Thread(target=task, args=(job, argument, stop), daemon=True).start()
        stack.callback(stop.set)
        print("| Event | Shards restored | A moved shard's pause | Longest silence |\n|---|---|---|---|")
        began, second = time.time(), start()
        _report("A second worker joins", began, [first, second], arrivals, seconds)
        began = time.time()
        second.process.send_signal(signal.SIGTERM)
        status = second.process.wait()
        _report(
            f"It gets SIGTERM, and exits {status} in {time.time() - began:.1f} s",
            began,
            [first],
            arrivals,
            seconds,
        )
        third = start()
        time.sleep(seconds)
        began = time.time()
        third.kill()
        _report("One of two gets kill -9, with a session timeout of 10 s", began, [first], arrivals, seconds)


if __name__ == "__main__":
    cyclopts.run(main)
