"""Background tasks, whose first failure ends the worker."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any


class Tasks:
    """Nothing is restarted: `failure` holds the first exception of any task."""

    def __init__(self) -> None:
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.remove(task)
        if task.cancelled():
            # A cancellation that leaks out of a library would otherwise end the task in silence.
            error: BaseException | None = None if task.cancelling() else RuntimeError(f"{task} ended unasked")
        else:
            error = task.exception()
        if error and not self.failure.done():
            self.failure.set_exception(error)


async def wait_briefly(event: asyncio.Event, seconds: float) -> None:
    """Return when the event is set or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
