"""The manifest: what all of an app's workers must agree on, and how it is kept in NAME.manifest.

That topic is one partition of whole manifests, numbered by revision. A record counts only if its revision
follows the last that counted. So when several workers write at once, the first wins, and each learns which
by reading the topic again. Every record has its own key, so that compaction removes none.
"""

import asyncio
import hashlib
import uuid

from aiokafka import AIOKafkaProducer, TopicPartition
from pydantic import BaseModel, ConfigDict, ValidationError

from streamsmooth.engine.envelope import seal, unseal
from streamsmooth.errors import StateError
from streamsmooth.kafka.admin import Admin
from streamsmooth.kafka.connection import client_options, explained, reading
from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.service import Settings

_PATIENCE_SECONDS = 30


class Entry(BaseModel):
    """What is fixed about an estimator when it is added."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    generation: int
    """From 1, and higher than any that this name has had. Blocks and rows of other generations are void."""
    topic: str
    start: dict[int, int]
    """The first offset that counts, by source partition. A partition added since counts from 0."""
    shape: dict[str, str]
    """The settings that shape its sums."""


class Manifest(BaseModel):
    """One revision of what the workers agree on."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    revision: int
    shards: int
    routing: str
    """The name of the hash that gives a stream its shard."""
    topic_ids: dict[str, str]
    """Of the sources, the routed topic and the changelog: all topics whose offsets the state refers to."""
    estimators: dict[str, Entry]
    """Exactly those of the settings. Blocks and rows of any other name are void."""
    retired: dict[str, int]
    """The last generation of each estimator that was removed."""

    @property
    def digest(self) -> str:
        """A short text that is equal for two workers only if they hold the same manifest."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


async def read_manifest(admin: Admin, settings: Settings) -> Manifest | None:
    """The manifest in force, or None if none was ever written. A damaged one is a `StateError`."""
    partition = TopicPartition(Topics(settings).manifest, 0)
    end = (await admin.offsets([partition], end=True))[partition]
    if not end:
        return None
    records = []
    async with (
        reading(settings.kafka, f"read {partition.topic}", [partition]) as reader,
        asyncio.timeout(_PATIENCE_SECONDS),
    ):
        while await reader.position(partition) < end:
            records += (await reader.getmany(timeout_ms=100)).get(partition, [])
    current = None
    for record in records:
        found = _open(record.value or b"", f"the manifest at offset {record.offset} of {partition.topic}")
        if found.revision == (current.revision + 1 if current else 1):
            current = found
    if current is None:
        raise StateError(f"{partition.topic} is damaged: its first manifest was deleted")
    return current


async def propose_manifest(settings: Settings, manifest: Manifest) -> None:
    """Write a manifest, which takes effect unless another of its revision came first."""
    topics = Topics(settings)
    writer = AIOKafkaProducer(
        **client_options(settings.kafka), acks="all", max_request_size=topics.most_record_bytes
    )
    sealed = seal(manifest.model_dump_json().encode())
    with explained(f"write {topics.manifest}"):
        try:
            await writer.start()
            await writer.send_and_wait(topics.manifest, sealed, key=uuid.uuid4().hex.encode())
        finally:
            await writer.stop()


def _open(sealed: bytes, place: str) -> Manifest:
    try:
        return Manifest.model_validate_json(bytes(unseal(sealed, place)))
    except ValidationError:
        raise StateError(
            f"{place} is not one that this release reads: it needs a newer streamsmooth"
        ) from None
