"""The demo's whole pipeline: the farm feeds a topic, a worker estimates, and subscribers show the events."""

import asyncio
import time
import tomllib
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import orjson

from streamsmooth.demo import farm, story
from streamsmooth.demo.broker import Broker
from streamsmooth.demo.lifetime import Child
from streamsmooth.demo.serve_process import address_of, start_serve
from streamsmooth.demo.worker_process import start_worker
from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.following import Kind, follow
from streamsmooth.kafka.manifest.preparing import prepare
from streamsmooth.kafka.sending import Row, Sender
from streamsmooth.settings.service import Settings

_SETTINGS = """\
name = "windfarm"

[kafka]
bootstrap_servers = "{broker}"

[worker]
port = 0
publish_every = "250ms"

[serve]
port = 0

"""
_TICK_SECONDS = 0.1
"""The pause between the farm's batches, short enough for the curves to move smoothly."""
_READINGS_A_TICK = 15
"""Each turbine's readings in a batch, so that a day passes in about a second."""
_FIRST_CURVE_SECONDS = 900
"""Long enough for a slow machine to compile."""


@dataclass
class Received:
    """What the subscriber has read from the worker's topics."""

    curves: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each turbine's latest estimate event."""
    before_fault: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each turbine's estimate event as it was on the eve of the fault."""
    anomalies: Counter[str] = field(default_factory=Counter)
    drifts: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=2))
    """The latest drift events."""
    calendar: story.Calendar = field(default_factory=story.Calendar)

    def day_of(self, event: dict[str, Any]) -> int:
        """The simulated day of an estimate or a drift event."""
        return self.calendar.day_of(event["stream"], event["count"])

    def add(self, kind: Kind, event: dict[str, Any]) -> None:
        """Take the next event of one of the topics."""
        if kind == "anomalies":
            self.anomalies[event["stream"]] += 1
        elif kind == "drift":
            self.drifts.append(event)
        else:
            self.curves[event["stream"]] = event
            if self.day_of(event) < story.FAULT.day:
                self.before_fault[event["stream"]] = event


@dataclass
class Pipeline:
    """A running demo."""

    settings_file: Path
    worker: Child
    serve: Child
    page: str
    """The address of the live page."""
    tasks: list[asyncio.Task[None]] = field(default_factory=list)
    received: Received = field(default_factory=Received)

    def check(self) -> None:
        """Raise if any part has failed."""
        self.worker.check()
        self.serve.check()
        for task in self.tasks:
            if task.done():
                task.result()


@asynccontextmanager
async def running(broker: Broker) -> AsyncIterator[Pipeline]:
    """Start everything but the broker. The block begins when every turbine has a curve."""
    path = broker.folder / "windfarm.toml"
    path.write_text(_SETTINGS.format(broker=broker.address) + story.ESTIMATOR)
    # Not `load`, which would let the user's variables point the demo at a real cluster.
    settings = Settings.checked(tomllib.loads(path.read_text()))
    [topic] = settings.sources
    async with Admin(settings.kafka) as admin:
        await admin.create(topic, len(farm.TURBINES), {"retention.ms": "3600000"})
        await admin.existing([topic])
    with start_worker(path) as worker, start_serve(path) as serve:
        await prepare(settings)
        pipeline = Pipeline(path, worker, serve, await asyncio.to_thread(address_of, serve))
        sender = Sender(settings, topic)
        ticks = _ticks()
        try:
            pipeline.tasks.append(asyncio.create_task(_collect(settings, pipeline.received)))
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
    periods = story.periods()
    while True:
        readings = [reading for period in islice(periods, _READINGS_A_TICK) for reading in period]
        yield [(reading["turbine"].encode(), orjson.dumps(reading)) for reading in readings]
        time.sleep(_TICK_SECONDS)


async def _collect(settings: Settings, received: Received) -> None:
    async with aclosing(follow(settings, settings.estimators, get_args(Kind))) as updates:
        async for update in updates:
            if update.event:
                received.add(update.kind, orjson.loads(update.event))


async def _first_curves(pipeline: Pipeline) -> None:
    deadline = time.monotonic() + _FIRST_CURVE_SECONDS
    while len(pipeline.received.curves) < len(farm.TURBINES):
        pipeline.check()
        if time.monotonic() > deadline:
            raise StreamsmoothError(
                f"the worker published no curve in {_FIRST_CURVE_SECONDS} s\n{pipeline.worker.output()}"
            )
        await asyncio.sleep(_TICK_SECONDS)
