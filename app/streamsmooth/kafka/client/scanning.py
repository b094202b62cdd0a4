"""Reading some partitions of the app's own topics once, from their start to a given end."""

import asyncio
from collections.abc import Callable, Mapping

from aiokafka import ConsumerRecord, TopicPartition

from streamsmooth.kafka.client.admin import Partition
from streamsmooth.kafka.client.connection import reading
from streamsmooth.settings.service import Kafka

_PATIENCE_SECONDS = 30
"""Without any progress. It outlasts the election of a new leader."""


async def scan(kafka: Kafka, ends: Mapping[Partition, int], take: Callable[[ConsumerRecord], None]) -> None:
    """Hand over the committed records of each partition in order, at least as far as its end.

    It takes as long as it must, and raises `Unavailable` only when no partition has moved for a while.
    """
    positions = {TopicPartition(*partition): 0 for partition, end in ends.items() if end}
    if not positions:
        return
    doing = f"read {', '.join(sorted({topic for topic, _ in positions}))}"
    async with reading(kafka, doing, positions) as reader, asyncio.timeout(_PATIENCE_SECONDS) as limit:
        while behind := [partition for partition, at in positions.items() if at < ends[partition]]:
            for records in (await reader.getmany(timeout_ms=50)).values():
                for record in records:
                    take(record)
            for partition in behind:
                if (at := await reader.position(partition)) > positions[partition]:
                    positions[partition] = at
                    limit.reschedule(asyncio.get_running_loop().time() + _PATIENCE_SECONDS)
