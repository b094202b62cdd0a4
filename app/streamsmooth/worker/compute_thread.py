"""The one thread that decodes, folds and serialises, so that the event loop only ever does I/O.

One block can hold seconds of work: thousands of streams that report in turn all choose their
bandwidths in the same one. Heartbeats and probes must not wait for that. Jobs run whole and in
order, which is also what keeps a checkpoint's cut out of the middle of a fold.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_THREAD = ThreadPoolExecutor(1, thread_name_prefix="computing")
_current: object | None = None


async def compute(job: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """A job that has begun runs to its end, even if its caller is cancelled."""

    def run() -> Result:
        global _current
        _current = object()
        try:
            return job(*arguments)
        finally:
            _current = None

    return await asyncio.get_running_loop().run_in_executor(_THREAD, run)


def current_job() -> object | None:
    """A token that stays the same for as long as one job runs."""
    return _current
