"""The demo's whole pipeline: the farm feeds a topic, a worker estimates, and a subscriber collects curves."""

import asyncio
import time
import tomllib
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from streamsmooth.demo import farm
from streamsmooth.demo.broker import Broker
from streamsmooth.demo.lifetime import Child
from streamsmooth.demo.worker_process import start_worker
from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.admin import Admin
from streamsmooth.kafka.following import follow
from streamsmooth.kafka.preparing import prepare
from streamsmooth.kafka.sending import Row, Sender
from streamsmooth.settings.service import Settings

ESTIMATOR = """\
[estimators.power_curve]
topic = "scada"
stream = "turbine"
x = "wind"
y = "power"
"""
_SETTINGS = """\
name = "windfarm"

[kafka]
bootstrap_servers = "{broker}"

[worker]
port = 0
publish_every = "250ms"

"""
_SEED = 4
"""A calm start, so that the curves grow towards their plateaus as the wind rises."""
_TICK_SECONDS = 0.1
_READINGS_A_TICK = 15
"""Of each turbine, so that a day passes in about a second."""
_FIRST_CURVE_SECONDS = 900
"""Room for a slow machine to compile."""


@dataclass
class Pipeline:
    """A running demo."""

    settings_file: Path
    worker: Child
    tasks: list[asyncio.Task[None]] = field(default_factory=list)
    curves: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each turbine's latest estimate event."""

    def check(self) -> None:
        """Raise if any part has failed."""
        self.worker.check()
        for task in self.tasks:
            if task.done():
                task.result()


@asynccontextmanager
async def running(broker: Broker) -> AsyncIterator[Pipeline]:
    """Start everything but the broker. The block begins when every turbine has a curve."""
    path = broker.folder / "windfarm.toml"
    path.write_text(_SETTINGS.format(broker=broker.address) + ESTIMATOR)
    # Not `load`, which would let the user's variables point the demo at a real cluster.
    settings = Settings.checked(tomllib.loads(path.read_text()))
    [topic] = settings.sources
    async with Admin(settings.kafka) as admin:
        await admin.create(topic, len(farm.TURBINES), {"retention.ms": "3600000"})
        await admin.existing([topic])
    with start_worker(path) as worker:
        await prepare(settings)
        pipeline, sender, ticks = Pipeline(path, worker), Sender(settings, topic), _ticks()
        try:
            pipeline.tasks.append(asyncio.create_task(_collect(settings, pipeline.curves)))
            # The farm waits for the worker, so that the curves are seen to form.
            await sender.send(islice(ticks, 1))
            await _first_curves(pipeline)
            pipeline.tasks.append(asyncio.create_task(sender.send(ticks)))
            yield pipeline
        finally:
            for task in pipeline.tasks:
                task.cancel()
            await asyncio.gather(*pipeline.tasks, return_exceptions=True)


def _ticks() -> Iterator[list[Row]]:
    periods = farm.readings(_SEED)
    while True:
        readings = [reading for period in islice(periods, _READINGS_A_TICK) for reading in period]
        yield [(reading["turbine"].encode(), orjson.dumps(reading)) for reading in readings]
        time.sleep(_TICK_SECONDS)


async def _collect(settings: Settings, curves: dict[str, dict[str, Any]]) -> None:
    async with aclosing(follow(settings, settings.estimators)) as updates:
        async for _, stream, event in updates:
            if event:
                curves[stream] = orjson.loads(event)


async def _first_curves(pipeline: Pipeline) -> None:
    deadline = time.monotonic() + _FIRST_CURVE_SECONDS
    while len(pipeline.curves) < len(farm.TURBINES):
        pipeline.check()
        if time.monotonic() > deadline:
            raise StreamsmoothError(
                f"the worker published no curve in {_FIRST_CURVE_SECONDS} s\n{pipeline.worker.output()}"
            )
        await asyncio.sleep(_TICK_SECONDS)
