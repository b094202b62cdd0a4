"""Starting a shard's producer, with a transaction timeout that the broker allows."""

import contextlib
import logging

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidTransactionTimeout

from streamsmooth.errors import StreamsmoothError
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.runtime.clients import set_transaction_timeout

# Transaction timeouts in seconds, tried in turn: reading the broker's limit takes a right on the cluster.
_TIMEOUTS = (600, 300, 120, 60)


async def fence(producer: AIOKafkaProducer, shard: int, cluster: Cluster) -> int:
    """Fence the shard's last owner, and return how many seconds a transaction may last."""
    seconds = await cluster.retrying(f"start the producer of shard {shard}", lambda: _start(producer))
    if seconds < _TIMEOUTS[0]:
        cluster.reminders.say(
            InvalidTransactionTimeout,
            logging.WARNING,
            f"the broker's transaction.max.timeout.ms leaves a checkpoint {seconds} s. "
            f"If checkpoints take longer, raise it to {_TIMEOUTS[0] * 1000}",
        )
    return seconds


async def _start(producer: AIOKafkaProducer) -> int:
    for seconds in _TIMEOUTS:
        set_transaction_timeout(producer, seconds)
        with contextlib.suppress(InvalidTransactionTimeout):
            await producer.start()
            return seconds
    raise StreamsmoothError(
        f"the broker's transaction.max.timeout.ms must be at least {_TIMEOUTS[-1] * 1000}, and is less"
    )
