"""Running a chore again and again."""

import asyncio
import contextlib
from typing import Protocol

from streamsmooth.kafka.client.connection import Unavailable


class Chore(Protocol):
    """Work that is done every so many seconds."""

    every: float

    async def run(self) -> None: ...


async def repeat(chore: Chore) -> None:
    """Run a chore until cancelled. A run that finds Kafka unavailable is made up for by the next."""
    while True:
        await asyncio.sleep(chore.every)
        with contextlib.suppress(Unavailable):
            await chore.run()
