"""The worker as a process: signals, and an exit that nothing can hold up."""

import asyncio
import logging
import os
import signal
from typing import NoReturn

import uvloop
from aiokafka.errors import KafkaError

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.connection import described
from streamsmooth.records.memory import keep_freed_memory
from streamsmooth.settings.service import Settings
from streamsmooth.worker.monitoring.logs import log, start_logging
from streamsmooth.worker.runtime.silence import notice_silence
from streamsmooth.worker.service import Service
from streamsmooth.worker.tasks import Tasks

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run(settings: Settings) -> NoReturn:
    """Work until a signal or a failure, then end the process."""
    start_logging()
    notice_silence()
    keep_freed_memory()
    status = uvloop.new_event_loop().run_until_complete(_live(settings))
    logging.shutdown()
    # An orderly exit would wait for a compilation, or for clients that retry a dead broker for ever.
    os._exit(status)


async def _live(settings: Settings) -> int:
    loop, tasks = asyncio.get_running_loop(), Tasks()
    asked = loop.create_future()

    def ask_to_stop() -> None:
        asked.set_result(None)
        # A second signal ends the process at once, which is as safe as any crash.
        for number in _SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        loop.add_signal_handler(number, ask_to_stop)
    service = Service(settings, tasks)
    running = tasks.spawn(service.run())
    await asyncio.wait([asked, tasks.failure], return_when=asyncio.FIRST_COMPLETED)
    if not tasks.failure.done():
        log.info("stopping")
        running.cancel()
        await asyncio.wait([tasks.spawn(service.save()), tasks.failure], return_when=asyncio.FIRST_COMPLETED)
    status = _report(tasks.failure.exception()) if tasks.failure.done() else 0
    await service.leave()
    return status


def _report(error: BaseException | None) -> int:
    if isinstance(error, StreamsmoothError):
        log.error("%s", error)
        return error.exit_status
    if isinstance(error, KafkaError):
        log.error("Kafka refused this worker: %s", described(error))
    else:
        log.error("stopping on an unexpected error; nothing uncommitted counts", exc_info=error)
    return StreamsmoothError.exit_status
