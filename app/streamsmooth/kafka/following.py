"""Following the topics of estimates, anomalies and drift as a committed reader."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Collection, Iterable, Sequence
from contextlib import aclosing
from typing import Literal, NamedTuple

from aiokafka import TopicPartition

from streamsmooth.kafka.acls import Grant, require_acls
from streamsmooth.kafka.admin import Admin
from streamsmooth.kafka.connection import Unavailable, reading
from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

Kind = Literal["estimates", "anomalies", "drift"]

_LOOK_SECONDS = 2
_Resume = dict[tuple[str, int], int]
"""The offset up to which each partition has been yielded, by topic id and number."""


class Update(NamedTuple):
    kind: Kind
    estimator: str
    stream: str
    event: bytes | None
    """In JSON, or None once the stream is gone."""


async def follow(
    settings: Settings, estimators: Iterable[str], kinds: Sequence[Kind] = ("estimates",)
) -> AsyncGenerator[Update, None]:
    """Yield every stream's latest committed estimate and drift event, then each new event, without end.

    Past anomalies are left out: they are no stream's present state, and may be millions. So is a kind that
    an estimator has not turned on. Events of different kinds come in no fixed order.

    It joins no group and creates no topic. It waits for topics that no worker has made yet, and takes up
    one that is recreated. It raises `Unavailable` if no broker answers at first, and waits out later
    outages. Close it with `contextlib.aclosing`, or by cancelling its task.
    """
    names = _topics(settings, estimators, kinds)
    anomalies = {topic for topic, (kind, _) in names.items() if kind == "anomalies"}
    async with Admin(settings.kafka, patience=_LOOK_SECONDS) as admin:
        await require_acls(admin, [Grant("topic", list(names), ["Read"])])
        watch = _Watch(admin, list(names))
        await watch.look()
        if missing := [topic for topic in names if topic not in watch.ids]:
            log.warning("waiting for a worker to create %s", ", ".join(missing))
        places = await _places(admin, anomalies & watch.ids.keys())
        ends = await admin.offsets(places, end=True, committed=True)
        resume = {place: ends[partition] for partition, place in places.items()}
        while True:
            if not watch.ids:
                await asyncio.sleep(0.2)
                await watch.look()
                continue
            try:
                async with aclosing(_read(settings, admin, watch, resume, anomalies)) as records:
                    async for topic, key, event in records:
                        yield Update(*names[topic], key.decode(errors="replace"), event)
            except Unavailable:
                await asyncio.sleep(_LOOK_SECONDS)
                await watch.look()


def _topics(
    settings: Settings, estimators: Iterable[str], kinds: Collection[Kind]
) -> dict[str, tuple[Kind, str]]:
    return {
        getattr(Topics(settings), kind)(name): (kind, name)
        for name in estimators
        for kind in kinds
        if kind == "estimates" or getattr(settings.estimators[name], kind)
    }


async def _places(admin: Admin, topics: Collection[str]) -> dict[TopicPartition, tuple[str, int]]:
    return {
        TopicPartition(topic, number): (layout.id, number)
        for topic, layout in (await admin.existing(topics) if topics else {}).items()
        for number in layout.leaders
    }


class _Watch:
    """Which of some topics exist. A consumer alone would notice neither a new one nor an outage."""

    def __init__(self, admin: Admin, topics: list[str]) -> None:
        self._admin, self._topics = admin, topics
        self._answering, self._due = True, 0.0
        self.ids: dict[str, str] = {}

    async def look(self) -> None:
        try:
            self.ids = await self._admin.topic_ids(self._topics)
        except Unavailable:
            if self._answering:
                log.warning("Kafka has stopped answering; waiting for it")
            self._answering = False
        else:
            if not self._answering:
                log.warning("Kafka answers again")
            self._answering = True
        self._due = time.monotonic() + _LOOK_SECONDS

    async def unchanged(self) -> bool:
        before = self.ids
        if time.monotonic() > self._due:
            await self.look()
        return self.ids == before


async def _read(
    settings: Settings, admin: Admin, watch: _Watch, resume: _Resume, unabridged: Collection[str]
) -> AsyncGenerator[tuple[str, bytes, bytes | None], None]:
    """Each partition's last record of every key, then its new records, until the topics change.

    The `unabridged` topics give every record. `resume` is kept up to date for the next call.
    """
    places = await _places(admin, watch.ids)
    ends = await admin.offsets(places, end=True, committed=True)
    # Compaction lags, so a partition's history is read through before any of it is shown.
    behind: dict[TopicPartition, dict[bytes, bytes | None]] = {
        partition: {}
        for partition, place in places.items()
        if place not in resume and partition.topic not in unabridged
    }
    async with reading(settings.kafka, "deliver the events", places) as reader:
        for partition, place in places.items():
            if place in resume:
                reader.seek(partition, resume[place])
        while await watch.unchanged():
            for partition, records in (await reader.getmany(timeout_ms=50 if behind else 500)).items():
                if partition in behind:
                    behind[partition].update((record.key, record.value) for record in records)
                    continue
                resume[places[partition]] = records[-1].offset + 1
                for record in records:
                    yield partition.topic, record.key, record.value
            for partition in list(behind):
                if (position := await reader.position(partition)) >= ends[partition]:
                    resume[places[partition]] = position
                    for key, event in behind.pop(partition).items():
                        if event is not None:
                            yield partition.topic, key, event
