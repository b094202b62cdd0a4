"""How every Kafka client connects, and what is said when it cannot.

Importing this changes two habits of aiokafka for the whole process, Faust's clients included: asking about
a topic no longer creates it, and its log, which has a line for every retry, is silent.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

import aiokafka.client
from aiokafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError
from aiokafka.protocol.metadata import MetadataRequest

from streamsmooth.errors import StreamsmoothError
from streamsmooth.settings.service import Kafka

# aiokafka has no option for this, and a topic made by a broker's defaults would lose state to retention.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

_PROBE_SECONDS = 2
# Codes that Kafka's protocol calls retriable and aiokafka does not: a coordinator that is loading, absent or
# elsewhere, a leader's epoch out of step, and a new leader that does not know its offsets yet.
_ALSO_PASSING = {14, 15, 16, 74, 75, 78}


class Unavailable(StreamsmoothError):
    """The cluster does not answer, or cannot serve a request just now. Asking again later may work."""


def client_options(kafka: Kafka) -> dict[str, Any]:
    """The keywords that every aiokafka producer, consumer and client is given."""
    return {"bootstrap_servers": kafka.bootstrap_servers.split(","), "client_id": "streamsmooth"}


def is_passing(error: BaseException) -> bool:
    """Whether an error comes from a connection or an election, so that a later try may succeed."""
    if isinstance(error, OSError | KafkaTimeoutError):
        return True
    if isinstance(error, KafkaError):
        return bool(error.retriable or error.invalid_metadata or getattr(error, "errno", 0) in _ALSO_PASSING)
    return False


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn aiokafka's errors and timeouts into ours. `doing` completes "Kafka failed to ..."."""
    try:
        yield
    except (KafkaError, OSError) as error:
        kind = Unavailable if is_passing(error) else StreamsmoothError
        raise kind(f"Kafka failed to {doing}: {str(error) or 'no answer in time'}") from error


@asynccontextmanager
async def reading(kafka: Kafka, doing: str, partitions: Iterable[Any]) -> AsyncIterator[Any]:
    """A committed `AIOKafkaConsumer` in no group, at the start of some partitions, its errors `explained`."""
    reader = aiokafka.AIOKafkaConsumer(
        **client_options(kafka), isolation_level="read_committed", auto_offset_reset="earliest"
    )
    with explained(doing):
        try:
            await reader.start()
            reader.assign(list(partitions))
            yield reader
        finally:
            await reader.stop()


async def connect(client: Any) -> None:
    """Bootstrap an `AIOKafkaClient` and reach a broker, or raise `Unavailable` with the cause."""
    try:
        await client.bootstrap()
    except KafkaConnectionError:
        causes = await asyncio.gather(*(_probe(host, port) for host, port, _ in client.hosts))
        raise Unavailable(f"cannot reach Kafka at {'; '.join(causes)} (kafka.bootstrap_servers)") from None
    brokers = client.cluster.brokers()
    for broker in brokers:
        if await client.ready(broker.nodeId):
            return
    causes = await asyncio.gather(*(_probe(broker.host, broker.port) for broker in brokers))
    raise Unavailable(
        "Kafka answered, but cannot be reached where its advertised.listeners send clients: "
        + ("; ".join(causes) or "it names no broker")
    )


async def _probe(host: str, port: int) -> str:
    """Find out why a broker could not be reached, which aiokafka's error leaves out."""
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _PROBE_SECONDS)
    except TimeoutError:
        return f"{host}:{port}: no answer"
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        return f"{host}:{port}: {(cause or 'no connection').lower()}"
    writer.close()
    return f"{host}:{port}: the port is open, but does not answer as a plaintext Kafka listener"
