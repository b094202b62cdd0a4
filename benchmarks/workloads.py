"""What the workers are given to do: seeded records, and the estimator to keep for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamsmooth.engine.observations import Observations

ESTIMATOR = "power_curve"
_CHUNK = 100_000
_RECORD = b'{"turbine":"%b","wind":%.3f,"power":%.2f,"time":%d}'


@dataclass(frozen=True)
class Workload:
    """Keyed JSON records of about 68 bytes, from turbines that report in random order."""

    settings: dict[str, Any]
    records: int = 20_000_000
    streams: int = 100
    partitions: int = 4

    def observations(self, count: int) -> Iterator[Observations]:
        """The first `count` observations, in chunks. A shorter run is the beginning of a longer one."""
        names = [f"T{stream:03}" for stream in range(self.streams)]
        for first in range(0, count, _CHUNK):
            random = np.random.default_rng(first)
            stream = random.integers(self.streams, size=_CHUNK, dtype=np.int32)
            wind = 9 * random.weibull(2, _CHUNK)
            power = 3000 / (1 + np.exp((9 - wind) / 1.5)) + random.normal(0, 60, _CHUNK)
            time = 1.7e12 + first + np.arange(_CHUNK, dtype=np.float64)
            kept = slice(count - first)
            yield Observations(
                names, stream[kept], wind[kept, None].round(3), power[kept].round(2), time[kept]
            )

    def messages(self, count: int) -> Iterator[tuple[bytes, bytes]]:
        """The same observations as Kafka keys and values."""
        for names, stream, x, y, time in self.observations(count):
            keys = np.array([name.encode() for name in names], dtype=object)[stream]
            for row in zip(keys, x[:, 0].tolist(), y.tolist(), time.astype(int).tolist(), strict=True):
                yield row[0], _RECORD % row


_FIELDS: dict[str, Any] = {"stream": "turbine", "x": "wind", "y": "power"}
_POWER_CURVES = _FIELDS | {"bandwidth": 1.0, "grid": {"min": 0, "max": 25, "count": 128}}
WORKLOADS = {
    "power-curves": Workload(_POWER_CURVES),
    "following-change": Workload(_POWER_CURVES | {"half_life": 5000, "anomalies": 0.001, "drift": True}),
    "many-streams": Workload(_FIELDS, records=50_000_000, streams=10_000),
}
