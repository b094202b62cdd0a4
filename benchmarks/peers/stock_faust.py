"""Faust as it comes, written for speed: one event a record, and streamsmooth's own fold, in large batches.

It runs on uvloop with Faust's Cython paths, and is spared all that it can be: it has no models, no table,
no monitor and no transactions, so unlike the worker it would lose its curves in a crash.
"""

import asyncio
import gc
import sys
from collections.abc import AsyncIterable
from typing import Any

import faust
import orjson
import uvloop
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

from benchmarks.harness.job import Job, Program
from benchmarks.peers.curves import FOLD_EVERY, Curves
from streamsmooth.demo.lifetime import Child


def _start(job: Job) -> Child:
    arguments = [job.name, job.broker, job.source, job.estimates, job.folder]
    settings = orjson.dumps(job.workload.settings).decode()
    command = [sys.executable, "-m", __name__, *map(str, arguments), settings]
    return Child("Stock Faust", command, job.folder / "faust.log")


FAUST = Program("Stock Faust", _start)


class NoMonitor(faust.Monitor):
    """Faust's default monitor times and counts every message."""

    on_message_in = faust.Sensor.on_message_in
    on_message_out = faust.Sensor.on_message_out
    on_stream_event_in = faust.Sensor.on_stream_event_in
    on_stream_event_out = faust.Sensor.on_stream_event_out


def _read_committed() -> None:
    """Faust has no setting for this alone, and would otherwise not wait for the backlog's release."""
    create = AIOKafkaConsumerThread._create_worker_consumer

    def committed(thread: AIOKafkaConsumerThread, transport: Any) -> Any:
        consumer = create(thread, transport)
        consumer._isolation_level = "read_committed"
        return consumer

    AIOKafkaConsumerThread._create_worker_consumer = committed  # type: ignore[method-assign, assignment]


def run(name: str, broker: str, source: str, estimates: str, folder: str, settings: str) -> None:
    _read_committed()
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
    curves = Curves(settings)
    output = app.topic(estimates)

    @app.agent(app.topic(source))
    async def estimate(records: AsyncIterable[bytes]) -> None:
        waiting = curves.waiting
        async for record in records:
            waiting.append(record)
            if len(waiting) == FOLD_EVERY:
                curves.fold()

    @app.timer(1.0)  # type: ignore[untyped-decorator]
    async def publish() -> None:
        for key, event in list(curves.events()):
            await output.send(key=key, value=event)

    gc.freeze()
    gc.set_threshold(50_000)
    faust.Worker(app, loglevel="warning").execute_from_commandline()


if __name__ == "__main__":
    run(*sys.argv[1:])
