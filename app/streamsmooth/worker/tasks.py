"""Background tasks, whose first failure ends the worker, and ways for them to share one thread."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from typing import Any

_TURN = 0.02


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
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_exception(error)


class Turns:
    """Cuts a long computation into turns, between which heartbeats and probes are answered."""

    def __init__(self) -> None:
        self._earlier = 0.0
        self._began = time.perf_counter()

    @property
    def spent(self) -> float:
        """The seconds of all turns so far."""
        return self._earlier + time.perf_counter() - self._began

    async def share(self) -> None:
        if time.perf_counter() - self._began > _TURN:
            self._earlier = self.spent
            await asyncio.sleep(0)
            self._began = time.perf_counter()


async def wait_briefly(event: asyncio.Event, seconds: float) -> None:
    """Return when the event is set or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
