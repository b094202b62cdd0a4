"""Saying that shards are waiting for memory, and what to change."""

import logging

from streamsmooth.settings.units import size_text
from streamsmooth.worker.group.ownership import Ownership
from streamsmooth.worker.monitoring.logs import Reminders, log
from streamsmooth.worker.shard.memory import Memory


class ShortageReporter:
    """Logs an error for as long as the worker's shards need more than its memory ceiling."""

    every = 1.0
    """Seconds between runs: as often as a waiting shard asks again."""

    def __init__(self, memory: Memory, ownership: Ownership, reminders: Reminders) -> None:
        self._memory = memory
        self._ownership = ownership
        self._reminders = reminders

    async def run(self) -> None:
        memory = self._memory
        partitions = (*self._ownership.reading, *self._ownership.starting)
        waiting = sorted(owned.partition.partition for owned in partitions if owned.short_of_memory)
        if not waiting:
            if self._reminders.over(Memory):
                log.info("no shard is waiting for memory any more")
        elif (needed := memory.needed) > memory.ceiling:
            self._reminders.say(
                Memory,
                logging.ERROR,
                f"worker.max_memory: shards {waiting} are waiting for memory. This worker needs at least "
                f"{size_text(needed)}, and may take {size_text(memory.ceiling)}. Their records wait in "
                "Kafka. Raise worker.max_memory or the container's limit, or start another worker",
            )
