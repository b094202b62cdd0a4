"""The worker as a process of its own: its log, its signals, and an exit that nothing can hold up."""

import asyncio
import gc
import logging
import os
import signal
from typing import NoReturn

import uvloop
from prometheus_client import disable_created_metrics

from streamsmooth.errors import StreamsmoothError
from streamsmooth.records.memory import keep_freed_memory
from streamsmooth.settings.service import Settings
from streamsmooth.worker.monitoring.logs import log, start_logging
from streamsmooth.worker.service import Service

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run(settings: Settings) -> NoReturn:
    """Work until a signal or a failure, then end the process."""
    start_logging()
    keep_freed_memory(across_threads=True)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    status = uvloop.new_event_loop().run_until_complete(_exit_status(settings))
    logging.shutdown()
    # An orderly exit would wait for a compilation, or for connections to a dead broker.
    os._exit(status)


async def _exit_status(settings: Settings) -> int:
    loop = asyncio.get_running_loop()
    # Numba and Faust make a million objects, which every full collection would walk.
    service = Service(settings, before_joining=gc.freeze)

    def stop() -> None:
        service.stop()
        # A second signal ends the process at once, which is as safe as any crash.
        for number in _SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        loop.add_signal_handler(number, stop)
    try:
        await service.run()
    except StreamsmoothError as error:
        log.error("%s", error)
        return error.exit_status
    except Exception:
        log.exception("stopping on an unexpected error; nothing uncommitted counts")
        return StreamsmoothError.exit_status
    return 0
