"""Resetting an estimator: working out what it would cost, and doing it.

One write to the manifest raises the generation and rewinds it, since the workers' bookmarks are kept by
generation. Until that write nothing has changed. After it, no worker runs before the clearing is done.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

import orjson
from aiokafka import ConsumerRecord

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.acls import for_workers, require_acls
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.metadata import partitions_of
from streamsmooth.kafka.client.scanning import scan
from streamsmooth.kafka.manifest.clearing import clear
from streamsmooth.kafka.manifest.continuity import stored_manifest
from streamsmooth.kafka.manifest.preparing import session_deadline
from streamsmooth.kafka.manifest.record import Manifest, propose_manifest, read_manifest
from streamsmooth.kafka.manifest.revisions import revised, source_offsets
from streamsmooth.kafka.topics import Topics, find_sources
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

_UNCHANGED = "Stop them all first; nothing was changed"


@dataclass(frozen=True)
class Plan:
    """A reset that has not been carried out."""

    estimator: str
    before: Manifest
    after: Manifest
    streams: int
    observations: int
    """In the estimates that will be deleted."""
    available: int
    """The source offsets that the new generation has to read."""
    deleted: int | None
    """The source offsets that the old one began with and that are gone. None if its whole topic is."""


async def plan_reset(settings: Settings, name: str) -> Plan | None:
    """Change nothing, and say what a reset would do. None if no worker has run this estimator."""
    topic = settings.estimators[name].topic
    async with Admin(settings.kafka) as admin:
        await require_acls(admin, for_workers(settings))
        source = (await find_sources(admin, settings, [topic]))[topic]
        stored = await stored_manifest(admin, settings)
        if stored is None or name not in stored.estimators:
            return None
        # Nothing is given up for topics that a worker would then refuse.
        await Topics(settings).verify(admin)
        await _require_no_workers(admin, settings, _UNCHANGED)
        first, end = [await source_offsets(admin, topic, end=end) for end in (False, True)]
        counts = await _published_counts(admin, settings, name)
    same_source = stored.source_id(name) == source.id
    began = stored.estimators[name].start if same_source else {}
    start = first.copy()
    if settings.estimators[name].start == "latest":
        # What came before it began was left out on purpose, and what came since is what it is rebuilt from.
        start |= {number: at for number, at in began.items() if first[number] <= at <= end[number]}
    others = [other for other in stored.estimators if other != name]
    after = revised(settings, stored, stored.topic_ids | {topic: source.id}, keep=others, begin={name: start})
    deleted = sum(max(0, at - began.get(number, 0)) for number, at in first.items()) if same_source else None
    available = sum(end.values()) - sum(start.values())
    return Plan(name, stored, after, len(counts), sum(counts.values()), available, deleted)


async def carry_out(settings: Settings, plan: Plan) -> None:
    """Begin the new generation. It is safe to interrupt this anywhere, and to plan and carry out again."""
    async with Admin(settings.kafka) as admin:
        await _require_no_workers(admin, settings, _UNCHANGED)
        await propose_manifest(settings, plan.after)
        if await read_manifest(admin, settings) != plan.after:
            raise StreamsmoothError("a worker or another reset has changed the manifest; run reset again")
        # A worker that joins from now on reads the new manifest. One that joined a moment ago has not.
        await _require_no_workers(admin, settings, "Stop them all, and run reset again to finish it")
        await clear(admin, settings, plan.after)


async def _require_no_workers(admin: Admin, settings: Settings, remedy: str) -> None:
    deadline = session_deadline(settings)
    if await admin.members(settings.name):
        log.warning("Group %s has members. Waiting one session_timeout, in case they crashed.", settings.name)
    while members := await admin.members(settings.name):
        if time.monotonic() > deadline:
            raise StreamsmoothError(
                f"cannot reset while workers of {settings.name} run, and its group has {members}. {remedy}"
            )
        await asyncio.sleep(0.25)


async def _published_counts(admin: Admin, settings: Settings, name: str) -> dict[bytes, int]:
    """The count in each stream's latest estimate."""
    counts: dict[bytes, int] = {}

    def take(record: ConsumerRecord) -> None:
        if record.value is None:
            counts.pop(record.key, None)
            return
        counts[record.key] = 0
        # A damaged event must not stand in the way of the reset that deletes it.
        with suppress(ValueError, LookupError, TypeError):
            counts[record.key] = int(orjson.loads(record.value)["count"])

    partitions = partitions_of(await admin.describe([Topics(settings).estimates(name)]))
    await scan(settings.kafka, await admin.offsets(partitions, end=True, committed=True), take)
    return counts
