"""What a measured program is asked to do, and how it is started."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import ESTIMATOR, Workload
from streamsmooth.demo.lifetime import Child


@dataclass(frozen=True)
class Job:
    """Read `source` to its end, and publish each changed stream to `estimates` once a second.

    An estimate is JSON with at least `stream`, `count` and `value`.
    """

    name: str
    broker: str
    source: str
    workload: Workload
    folder: Path

    @property
    def estimates(self) -> str:
        return f"{self.name}.estimates.{ESTIMATOR}"


@dataclass(frozen=True)
class Peer:
    title: str
    start: Callable[[Job], Child]
    share: float = 1
    """Of the workload's records. A slow peer reaches its steady rate long before the end."""
