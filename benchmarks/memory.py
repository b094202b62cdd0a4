"""Whether a worker keeps under its memory ceiling: `python -m benchmarks.memory`. It needs Linux."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from urllib.request import ProxyHandler, build_opener

import cyclopts
import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks.harness import topics
from benchmarks.harness.job import Job
from benchmarks.harness.measuring import Crew, Tally, follow, peak_resident_bytes
from benchmarks.harness.workloads import POWER_CURVE, Workload
from benchmarks.peers import product
from streamsmooth.demo.broker import Broker
from streamsmooth.demo.lifetime import Child, scratch_folder
from streamsmooth.settings.service import Kafka

_PATIENCE = 900
_ROWS = 520
"""Of each stream: just past the default warm-up, at which its state grows seventyfold."""
_SMALL = 900 * 10**6
"""The default ceiling in a container of 1 GB."""


class _Worker:
    def __init__(self, child: Child, ceiling: int) -> None:
        self.child = child
        self._ceiling = ceiling
        self._url = child.wait_for(r"listening on (\S+)", _PATIENCE)[1]

    def page(self, path: str) -> str:
        """Raises unless the answer is 200."""
        with build_opener(ProxyHandler({})).open(self._url + path) as reply:
            return str(reply.read().decode())

    def metric(self, name: str) -> float:
        samples = re.findall(rf"^streamsmooth_{name}(?:{{.*}})? (\S+)", self.page("/metrics"), re.MULTILINE)
        return sum(map(float, samples))

    def wait_until(self, reached: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not reached():
            self.child.check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"the worker got no further:\n{self.child.output()}")
            time.sleep(0.5)

    def wait_at_ceiling(self) -> None:
        """Wait until it lacks memory, and has then done all that it can."""
        self.wait_until(lambda: self.metric("memory_needed_bytes") > self._ceiling)
        crew = Crew([self.child])

        def resting() -> bool:
            before = crew.cpu_seconds
            time.sleep(5)
            return crew.cpu_seconds - before < 0.25

        self.wait_until(resting)

    def report(self, case: str) -> None:
        self.page("/healthz")
        self.page("/readyz")
        peak = peak_resident_bytes(self.child.process.pid)
        sizes = self._ceiling, self.metric("state_bytes"), self.metric("memory_needed_bytes"), peak
        print(f"| {case} | {' | '.join(f'{size / 1e6:,.0f} MB' for size in sizes)} |", flush=True)
        if peak > self._ceiling:
            raise AssertionError(f"the worker's memory must stay under {self._ceiling:,}, got {peak:,}")


@contextmanager
def _worker(job: Job, ceiling: int) -> Iterator[_Worker]:
    workload = replace(job.workload, app={"worker.max_memory": f"{ceiling}B"})
    with (
        scratch_folder("memory-") as folder,
        product.start(replace(job, workload=workload, folder=folder)) as child,
    ):
        # Linux refuses any allocation past this cap, of which the ceiling is the default share.
        cap = ceiling * 10 // 9
        psutil.Process(child.process.pid).rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield _Worker(child, ceiling)


def _send(job: Job, values: Iterator[str]) -> None:
    topics.create(job.broker, job.source, 1)
    producer = Producer(
        {
            "bootstrap.servers": job.broker,
            "enable.idempotence": True,
            "queue.buffering.max.messages": 0,
            "log_level": 2,
        }
    )
    for value in values:
        producer.produce(job.source, value)
    producer.flush()


def _readings(streams: int) -> Iterator[str]:
    """The streams report in turn, so that all of a shard's end their warm-up in the same block."""
    draws = np.random.default_rng(0).random((_ROWS * streams, 3)).round(4).tolist()
    for row, (wind, temperature, noise) in enumerate(draws):
        fields = {"wind": wind, "temperature": temperature, "power": wind**2 - temperature + noise}
        yield json.dumps({"turbine": f"T{row % streams}", **fields})


def _too_much_state(job: Job, streams: int, enough: int) -> None:
    _send(job, _readings(streams))
    with _worker(job, _SMALL) as worker:
        worker.wait_at_ceiling()
        worker.report(f"{streams:,} streams of two axes end their warm-up; then kill -9")
        worker.child.kill()
    with _worker(job, enough) as worker, closing(follow(job)) as estimates:
        tally = Tally(estimates)
        tally.reach(streams * _ROWS, worker.child.check)
        if (counts := {each["count"] for each in tally.latest.values()}) != {_ROWS}:
            raise AssertionError(f"every stream must count {_ROWS}, got {sorted(counts)}")
        # A snapshot has four pages of each such stream.
        worker.wait_until(lambda: worker.metric("table_rows") >= 4 * streams)
        worker.report("A higher ceiling: every count is exact, and all is saved")
        worker.child.process.terminate()
        worker.child.process.wait()
    with _worker(job, _SMALL) as worker:
        worker.wait_at_ceiling()
        worker.report("The low ceiling again, with all those snapshots to restore")


def _dead_letters(job: Job, records: int) -> None:
    _send(job, iter(["{"] * records))
    letters = records * len(job.workload.estimators)
    with _worker(job, _SMALL) as worker:
        worker.wait_until(lambda: worker.metric("dead_letters_total") == letters)
        worker.wait_until(lambda: worker.metric("shards") == Kafka().partitions and not worker.metric("lag"))
        worker.report(f"{records:,} unreadable records for {len(job.workload.estimators)} estimators")


def main(*, streams: int = 2000, enough_mb: int = 2200, unreadable: int = 300_000) -> None:
    """Give a worker three times the state that fits in 1 GB, and then a flood of dead letters."""
    print("| Case | `max_memory` | State | Needed, by its own count | Peak resident memory |")
    print("|---|--:|--:|--:|--:|")
    with Broker(heap="1g") as broker, scratch_folder("memory-") as folder:
        surfaces = Job("state", broker.address, "readings", Workload().on_axes(2), folder)
        _too_much_state(surfaces, streams, enough_mb * 10**6)
        twenty = Workload(others={f"other{number}": POWER_CURVE for number in range(19)})
        _dead_letters(Job("letters", broker.address, "unreadable", twenty, folder), unreadable)


if __name__ == "__main__":
    cyclopts.run(main)
