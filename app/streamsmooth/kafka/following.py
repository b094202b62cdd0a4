"""Following the topics of estimates, anomalies and drift as a committed reader."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import AsyncExitStack, aclosing
from typing import Any, Literal, NamedTuple

from aiokafka import ConsumerRecord, TopicPartition

from streamsmooth.kafka.acls import Grant, require_acls
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.connection import Unavailable, reading
from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

Kind = Literal["estimates", "anomalies", "drift"]

_LOOK_SECONDS = 2
"""Between requests for the topics' metadata, and so how late a new topic or an outage is noticed."""
_RECORDS_A_TURN = 16
"""So many records are decompressed before other tasks have their turn."""


class Update(NamedTuple):
    """One event of one stream."""

    kind: Kind
    estimator: str
    stream: str
    event: bytes | None
    """In JSON, or None once the stream is gone."""


class Deleted(NamedTuple):
    """A topic is gone, and with it all the updates that came from it."""

    kind: Kind
    estimator: str


async def follow(
    settings: Settings, estimators: Iterable[str], kinds: Sequence[Kind] = ("estimates",)
) -> AsyncGenerator[Update, None]:
    """The updates of a `Subscription`, for a reader that keeps none of them."""
    async with aclosing(Subscription(settings, estimators, kinds).news()) as news:
        async for each in news:
            if isinstance(each, Update):
                yield each


class Subscription:
    """Every stream's latest committed estimate and drift event, then each new event, without end.

    Past anomalies are no stream's present state, and may be millions, so they are left out. So is a kind
    that an estimator has not turned on. Events of different kinds come in no fixed order.

    `history` is for a reader that keeps the latest itself, and waits for `caught_up`. It is given every
    past estimate and drift event, and the anomalies among each partition's last so many records.

    It joins no group and creates no topic. It waits for topics that no worker has made yet, and takes up
    one that is recreated.
    """

    def __init__(
        self, settings: Settings, estimators: Iterable[str], kinds: Sequence[Kind], history: int = 0
    ) -> None:
        self._kafka = settings.kafka
        self._history = history
        self._topics: dict[str, tuple[Kind, str]] = {
            getattr(Topics(settings), kind)(name): (kind, name)
            for name in estimators
            for kind in kinds
            if kind == "estimates" or getattr(settings.estimators[name], kind)
        }
        self._abridged = () if history else ("estimates", "drift")
        self._ids: dict[TopicPartition, str] = {}
        """Each partition that exists, with its topic's id."""
        self._resume: dict[TopicPartition, int] = {}
        """The offset up to which each partition has been given out."""
        self._look_at = 0.0
        self.answering = True
        """Whether Kafka answered when it was last asked."""
        self.caught_up = False
        """Whether all that the topics held at the start has been given out."""
        self.published: dict[str, float] = {}
        """By estimator, the timestamp in seconds of the newest estimate that has been given out."""

    @property
    def absent(self) -> list[str]:
        """The topics that are waited for."""
        existing = {partition.topic for partition in self._ids}
        return [topic for topic in self._topics if topic not in existing]

    async def news(self, *, patient: bool = False) -> AsyncGenerator[Update | Deleted, None]:
        """Outages are waited out. One at the very start raises `Unavailable`, unless it is `patient`.

        Close it with `contextlib.aclosing`, or by cancelling its task.
        """
        async with AsyncExitStack() as stack:
            admin = await self._connect(stack, patient)
            while True:
                ids = self._ids
                try:
                    async with aclosing(self._read(admin)) as updates:
                        async for update in updates:
                            yield update
                except Unavailable:
                    await asyncio.sleep(_LOOK_SECONDS)
                    await self._look(admin)
                gone = {partition for partition in ids if self._ids.get(partition) != ids[partition]}
                self._resume = {each: at for each, at in self._resume.items() if each not in gone}
                for topic in {partition.topic for partition in gone}:
                    yield Deleted(*self._topics[topic])

    async def _connect(self, stack: AsyncExitStack, patient: bool) -> Admin:
        admin: Admin | None = None
        while True:
            try:
                admin = admin or await stack.enter_async_context(Admin(self._kafka, patience=_LOOK_SECONDS))
                await self._start(admin)
            except Unavailable as error:
                if not patient:
                    raise
                self._note(f"waiting for Kafka: {error}")
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                self._note(None)
                return admin

    async def _start(self, admin: Admin) -> None:
        await require_acls(admin, [Grant("topic", list(self._topics), ["Read"])])
        self._ids = await self._partitions(admin)
        if self.absent:
            log.warning("waiting for a worker to create %s", ", ".join(self.absent))
        anomalies = [each for each in self._ids if self._topics[each.topic][0] == "anomalies"]
        starts = await admin.offsets(anomalies, end=False)
        ends = await admin.offsets(anomalies, end=True, committed=True)
        self._resume = {each: max(starts[each], ends[each] - self._history) for each in anomalies}

    async def _partitions(self, admin: Admin) -> dict[TopicPartition, str]:
        descriptions = (await admin.describe(self._topics)).items()
        return {
            TopicPartition(topic, at): description.id
            for topic, description in descriptions
            for at in description.leaders
        }

    async def _look(self, admin: Admin) -> None:
        """A consumer alone would notice neither a new topic nor an outage."""
        try:
            self._ids = await self._partitions(admin)
        except Unavailable:
            self._note("Kafka has stopped answering; waiting for it")
        else:
            self._note(None)
        self._look_at = time.monotonic() + _LOOK_SECONDS

    def _note(self, trouble: str | None) -> None:
        """The log gets a line when an outage begins, and one when it ends."""
        if self.answering != (trouble is None):
            self.answering = trouble is None
            log.warning("%s", trouble or "Kafka answers again")

    async def _read(self, admin: Admin) -> AsyncGenerator[Update, None]:
        """Each partition's past and then its new records, until the topics change."""
        ids = self._ids
        if not ids:
            self.caught_up = True
            await asyncio.sleep(0.2)
            await self._look(admin)
            return
        ends = await admin.offsets(ids, end=True, committed=True)
        # Compaction lags, so a partition's history is read through before any of it is shown.
        latest: dict[TopicPartition, dict[bytes, ConsumerRecord]] = {
            each: {} for each in ids.keys() - self._resume if self._topics[each.topic][0] in self._abridged
        }
        async with reading(self._kafka, "deliver the events", ids) as reader:
            for partition, offset in self._resume.items():
                reader.seek(partition, offset)
            while self._ids == ids:
                fetched = await reader.getmany(timeout_ms=50 if ends else 500, max_records=_RECORDS_A_TURN)
                for partition, records in fetched.items():
                    if partition in latest:
                        latest[partition].update((record.key, record) for record in records)
                        continue
                    self._resume[partition] = records[-1].offset + 1
                    for record in records:
                        yield self._update(record)
                for partition, position in (await _positions(reader, ends)).items():
                    if position >= ends[partition]:
                        self._resume[partition] = position
                        del ends[partition]
                        for record in latest.pop(partition, {}).values():
                            if record.value is not None:
                                yield self._update(record)
                self.caught_up |= not ends
                await (self._look(admin) if time.monotonic() > self._look_at else asyncio.sleep(0))

    def _update(self, record: ConsumerRecord) -> Update:
        kind, estimator = self._topics[record.topic]
        if kind == "estimates" and record.value:
            self.published[estimator] = max(self.published.get(estimator, 0), record.timestamp / 1000)
        return Update(kind, estimator, (record.key or b"").decode(errors="replace"), record.value)


async def _positions(reader: Any, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
    """aiokafka would wait for ever to place a partition whose broker or topic has just gone."""
    try:
        async with asyncio.timeout(_LOOK_SECONDS * 5):
            return {partition: await reader.position(partition) for partition in partitions}
    except TimeoutError:
        raise Unavailable("Kafka gave no offsets") from None
