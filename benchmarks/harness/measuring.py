"""Watching programs from outside: what they have committed, and the CPU time that it took."""

import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypedDict

import psutil

from benchmarks.harness.job import Job
from benchmarks.harness.topics import committed
from benchmarks.harness.workloads import ESTIMATOR
from streamsmooth.demo.lifetime import Child

_PATIENCE = 300
"""Seconds without a new estimate after which a run has failed. A first run compiles."""
_COUNT = re.compile(rb'"count": ?(\d+)')
_RESTING, _REST_SECONDS, _MOST_RESTS = 0.1, 0.5, 20


class Estimate(TypedDict):
    stream: str
    count: int
    event: bytes
    """Left unparsed, since the reader shares its cores with what it measures."""


def follow(job: Job, estimator: str = ESTIMATOR, seconds: float = 0.05) -> Generator[list[Estimate]]:
    """The estimates committed in each span of so many seconds."""
    with closing(committed(job.broker, job.estimates_of(estimator), seconds)) as spans:
        for messages in spans:
            events = [(key, event) for m in messages if (key := m.key()) and (event := m.value())]
            yield [Estimate(stream=key.decode(), count=_count(event), event=event) for key, event in events]


def _count(event: bytes) -> int:
    if not (found := _COUNT.search(event)):
        raise ValueError(f"an estimate must have a count, got {event[:200]!r}")
    return int(found[1])


class Tally:
    """The latest estimate of each stream, and the observations that they account for."""

    def __init__(self, spans: Iterator[list[Estimate]]) -> None:
        self._spans = spans
        self.latest: dict[str, Estimate] = {}
        self.total = self.estimates = 0

    def until(self, total: int) -> Iterator[list[Estimate]]:
        """The estimates of each span, until so many observations are accounted for."""
        heard = time.monotonic()
        while self.total < total:
            for estimate in (estimates := next(self._spans)):
                earlier = self.latest.get(estimate["stream"])
                self.total += estimate["count"] - (earlier["count"] if earlier else 0)
                self.latest[estimate["stream"]] = estimate
            self.estimates += len(estimates)
            if estimates:
                heard = time.monotonic()
            elif time.monotonic() - heard > _PATIENCE:
                raise TimeoutError(f"estimates stalled at {self.total:,} of {total:,} observations")
            yield estimates

    def reach(self, total: int, check: Callable[[], None]) -> None:
        for _ in self.until(total):
            check()


def cpu_seconds(*processes: psutil.Process) -> float:
    """Of all their threads, user and system, since they were launched."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def peak_resident_bytes(pid: int) -> int:
    """Linux's high-water mark of a running process, which no sampling could miss."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0])


class Crew:
    """The processes of one program."""

    def __init__(self, children: Sequence[Child]) -> None:
        self._children = children
        self._processes = [psutil.Process(child.process.pid) for child in children]
        self.peak_bytes = 0

    @property
    def cpu_seconds(self) -> float:
        return cpu_seconds(*self._processes)

    def check(self) -> None:
        """Raise if one has ended, and note their memory."""
        for child in self._children:
            child.check()
        self.peak_bytes = max(self.peak_bytes, sum(process.memory_info().rss for process in self._processes))

    def rest(self) -> None:
        """Wait until they are nearly idle, so that a JVM's compiler has finished its queue."""
        for _ in range(_MOST_RESTS):
            before = self.cpu_seconds
            time.sleep(_REST_SECONDS)
            if self.cpu_seconds - before < _RESTING * _REST_SECONDS * len(self._processes):
                return
