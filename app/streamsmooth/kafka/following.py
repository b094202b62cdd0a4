"""Following the estimate topics as a committed reader."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing

from aiokafka import TopicPartition

from streamsmooth.kafka.acls import Grant, require_acls
from streamsmooth.kafka.admin import Admin
from streamsmooth.kafka.connection import Unavailable, reading
from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

Update = tuple[str, str, bytes | None]
"""An estimator, a stream, and its event in JSON, or None once the stream is gone."""

_LOOK_SECONDS = 2


async def follow(settings: Settings, estimators: Iterable[str]) -> AsyncGenerator[Update, None]:
    """Yield the latest committed event of every stream, then each new one, without end.

    It joins no group and creates no topic. It waits for topics that no worker has made yet, and takes up
    one that is recreated. It raises `Unavailable` if no broker answers at first, and waits out later
    outages. Close it with `contextlib.aclosing`, or by cancelling its task.
    """
    names = {Topics(settings).estimates(estimator): estimator for estimator in estimators}
    async with Admin(settings.kafka, patience=_LOOK_SECONDS) as admin:
        await require_acls(admin, [Grant("topic", list(names), ["Read"])])
        watch = _Watch(admin, list(names))
        await watch.look()
        if missing := [topic for topic in names if topic not in watch.ids]:
            log.warning("waiting for a worker to create %s", ", ".join(missing))
        resume: dict[tuple[str, int], int] = {}
        while True:
            if not watch.ids:
                await asyncio.sleep(0.2)
                await watch.look()
                continue
            try:
                async with aclosing(_read(settings, admin, watch, resume)) as records:
                    async for topic, key, event in records:
                        yield names[topic], key.decode(errors="replace"), event
            except Unavailable:
                await asyncio.sleep(_LOOK_SECONDS)
                await watch.look()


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
    settings: Settings, admin: Admin, watch: _Watch, resume: dict[tuple[str, int], int]
) -> AsyncGenerator[tuple[str, bytes, bytes | None], None]:
    """Each partition's last record of every key, then its new records, until the topics change.

    `resume` holds the offset up to which each was yielded, by topic id and partition, for the next call.
    """
    places = {
        TopicPartition(topic, number): (layout.id, number)
        for topic, layout in (await admin.existing(watch.ids)).items()
        for number in layout.leaders
    }
    ends = await admin.offsets(places, end=True, committed=True)
    # Compaction lags, so a partition's history is read through before any of it is shown.
    behind: dict[TopicPartition, dict[bytes, bytes | None]] = {
        partition: {} for partition, place in places.items() if place not in resume
    }
    async with reading(settings.kafka, "deliver the estimates", places) as reader:
        for partition in places.keys() - behind.keys():
            reader.seek(partition, resume[places[partition]])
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
