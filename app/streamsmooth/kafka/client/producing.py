"""What the product's producers share: a shard's transactional id, and how any of them is closed."""

import asyncio

from aiokafka import AIOKafkaProducer


def shard_producer_id(app: str, shard: int) -> str:
    """Starting a producer of this id fences the shard's last writer, and settles its transaction."""
    return f"{app}.shard-{shard}"


async def abandon(producer: AIOKafkaProducer) -> None:
    """Close a producer without flushing it, which would wait for ever on a broker that is down."""
    producer._closed = True
    sender = producer._sender.sender_task
    # The sender answers its first cancellation by waiting for the requests in flight.
    while sender and not sender.done():
        sender.cancel()
        await asyncio.sleep(0)
    await producer.client.close()
