"""Faust as it comes, written for speed: one event a record, and streamsmooth's own fold for every 200.

It runs on uvloop with Faust's Cython paths, and is spared all that it can be: it has no models, no table,
no monitor and no transactions, so unlike the worker it would lose its curves in a crash.
"""

import asyncio
import gc
import sys
from collections.abc import AsyncIterable

import faust
import numpy as np
import orjson
import uvloop

from benchmarks.job import Job
from benchmarks.workloads import ESTIMATOR
from streamsmooth.demo.lifetime import Child
from streamsmooth.engine.engine import Engine
from streamsmooth.engine.observations import Observations
from streamsmooth.records.events import estimate_event
from streamsmooth.settings.estimator import Estimator

FOLD_EVERY = 200


def start(job: Job) -> Child:
    arguments = [job.name, job.broker, job.source, job.estimates, job.folder]
    settings = orjson.dumps(job.workload.settings).decode()
    command = [sys.executable, "-m", __name__, *map(str, arguments), settings]
    return Child("Stock Faust", command, job.folder / "faust.log")


class Curves:
    """Gathers records into columns for the engine."""

    def __init__(self, estimator: Estimator) -> None:
        self.engine = Engine(ESTIMATOR, estimator)
        self.waiting: list[bytes] = []
        self.estimator = estimator

    def fold(self) -> None:
        records = orjson.loads(b"[%b]" % b",".join(self.waiting))
        self.waiting.clear()
        numbers: dict[str, int] = {}
        [field] = self.estimator.stream
        stream = np.array([numbers.setdefault(record[field], len(numbers)) for record in records], np.int32)
        x = np.column_stack([[record[axis] for record in records] for axis in self.estimator.x])
        y = np.array([record[self.estimator.y] for record in records] if self.estimator.y else [])
        self.engine.fold(Observations(list(numbers), stream, x, y, np.empty(0)))


class NoMonitor(faust.Monitor):
    """Faust's default monitor times and counts every message."""

    on_message_in = faust.Sensor.on_message_in
    on_message_out = faust.Sensor.on_message_out
    on_stream_event_in = faust.Sensor.on_stream_event_in
    on_stream_event_out = faust.Sensor.on_stream_event_out


def run(name: str, broker: str, source: str, estimates: str, folder: str, settings: str) -> None:
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.set_event_loop(asyncio.new_event_loop())
    app = faust.App(
        name,
        broker=f"kafka://{broker}",
        datadir=folder,
        web_enabled=False,
        monitor=NoMonitor(),
        key_serializer="raw",
        value_serializer="raw",
        consumer_max_fetch_size=2 << 20,
        cython_optimizations=True,
        broker_max_poll_records=2000,
        stream_recovery_delay=0,
        env={},
    )
    curves = Curves(Estimator.checked(orjson.loads(settings)))
    output = app.topic(estimates)

    @app.agent(app.topic(source))
    async def estimate(records: AsyncIterable[bytes]) -> None:
        waiting = curves.waiting
        async for record in records:
            waiting.append(record)
            if len(waiting) == FOLD_EVERY:
                curves.fold()

    @app.timer(1.0)
    async def publish() -> None:
        if curves.waiting:
            curves.fold()
        for stream in curves.engine.take_changed():
            await output.send(
                key=stream.encode(), value=estimate_event(curves.engine.curve(stream), curves.estimator)
            )

    gc.freeze()
    gc.set_threshold(50_000)
    faust.Worker(app, loglevel="warning").execute_from_commandline()


if __name__ == "__main__":
    run(*sys.argv[1:])
