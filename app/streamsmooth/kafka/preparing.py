"""What a worker does before it joins its group: check the topics, and agree on the manifest."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import TypeGuard

from streamsmooth.errors import SettingsError, StateError
from streamsmooth.kafka.admin import Admin, Partition
from streamsmooth.kafka.manifest import Entry, Manifest, propose_manifest, read_manifest
from streamsmooth.kafka.metadata import Layout
from streamsmooth.kafka.shaping import changes, shape_of
from streamsmooth.kafka.topics import Topics, find_sources
from streamsmooth.records.routing import HASH
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

_CONTESTED = "estimators: another worker has changed them; restart every worker with the same settings"
_REBUILD = "To rebuild an estimator from what its source still holds, give it a new name."
_START_OVER = "To start over from what the sources still hold, give the app a new name."


async def prepare(settings: Settings) -> Manifest:
    """Reach the cluster, check the sources, create and verify the app's topics, and return the manifest.

    Estimators are added and removed to match the settings, if no worker runs. The group's offsets are left
    alone: it is for the worker to read a new generation from its `start`, wherever the others have got to.

    Raises `SettingsError` if the settings differ from what is stored or running, `StateError` if a topic was
    recreated or the manifest is damaged, and `Unavailable` if no broker answers.
    """
    topics = Topics(settings)
    async with Admin(settings.kafka) as admin:
        sources = await find_sources(admin, settings, settings.sources)
        await topics.ensure(admin, [topics.manifest])
        stored = await _read_and_check(admin, settings)
        # A worker that crashed stays a member until its session runs out.
        deadline, waiting = time.monotonic() + settings.kafka.session_timeout + 2, False
        while not _suits(stored, settings) and await admin.members(settings.name):
            if time.monotonic() > deadline:
                raise SettingsError(_in_use(settings, stored))
            if not waiting:
                log.info("the estimators have changed: waiting for group %s to be empty", settings.name)
                waiting = True
            await asyncio.sleep(0.5)
            stored = await _read_and_check(admin, settings)
        layouts = sources | await topics.ensure(admin, topics.wanted)
        if not _suits(stored, settings):
            await propose_manifest(settings, await _next_revision(admin, settings, stored, layouts))
            stored = await _read_and_check(admin, settings)
        if not _suits(stored, settings):
            raise SettingsError(_CONTESTED)
        return stored


async def confirm(admin: Admin, settings: Settings, manifest: Manifest) -> None:
    """Raise unless the manifest is still in force and its topics are still the same ones.

    A worker calls this after each assignment, before it reads anything: between `prepare` and its joining
    the group, or while it was cut off, another worker may have found the group empty and changed things.
    """
    _check_ids(manifest.topic_ids, await admin.topic_ids(manifest.topic_ids), settings)
    if await read_manifest(admin, settings) != manifest:
        raise SettingsError(_CONTESTED)


def _suits(stored: Manifest | None, settings: Settings) -> TypeGuard[Manifest]:
    return stored is not None and stored.estimators.keys() == settings.estimators.keys()


async def _read_and_check(admin: Admin, settings: Settings) -> Manifest | None:
    """The stored manifest, having made sure that these settings and today's topics can continue from it."""
    topics = Topics(settings)
    # State is written only after a manifest, so it is looked for first: one seen without the other is a loss.
    layouts = await admin.layouts([topics.routed, topics.changelog])
    used = any((await admin.offsets(_partitions(layouts), end=True)).values())
    stored = await read_manifest(admin, settings)
    if stored is None:
        if used:
            raise StateError(f"{topics.manifest} is empty, but the app has stored state. {_START_OVER}")
        return None
    if stored.routing != HASH:
        raise StateError(f"the streams were routed by {stored.routing}, and this release routes by {HASH}")
    if stored.shards != settings.kafka.partitions:
        raise SettingsError(
            f"kafka.partitions: must stay {stored.shards}, got {settings.kafka.partitions}. {_START_OVER}"
        )
    kept = {name: entry for name, entry in stored.estimators.items() if name in settings.estimators}
    faults = [
        f"estimators.{name}.{change}"
        for name, entry in kept.items()
        for change in changes(entry.shape, settings.estimators[name])
    ]
    if faults:
        raise SettingsError("\n".join([*faults, f"The stored sums depend on this. {_REBUILD}"]))
    needed = [topics.routed, topics.changelog, *(entry.topic for entry in kept.values())]
    _check_ids({topic: stored.topic_ids[topic] for topic in needed}, await admin.topic_ids(needed), settings)
    return stored


def _check_ids(stored: Mapping[str, str], found: Mapping[str, str], settings: Settings) -> None:
    for topic, known in stored.items():
        if found.get(topic) != known:
            fate = "deleted and created again" if topic in found else "deleted"
            remedy = _REBUILD if topic in settings.sources else _START_OVER
            raise StateError(f"topic {topic} was {fate}, so the stored state no longer fits it. {remedy}")


async def _next_revision(
    admin: Admin, settings: Settings, stored: Manifest | None, layouts: Mapping[str, Layout]
) -> Manifest:
    topics = Topics(settings)
    before = stored.estimators if stored else {}
    generations = (stored.retired if stored else {}) | {name: old.generation for name, old in before.items()}
    entries = {name: before[name] for name in settings.estimators if name in before}
    for name in sorted(settings.estimators.keys() - before.keys()):
        estimator = settings.estimators[name]
        partitions = _partitions({estimator.topic: layouts[estimator.topic]})
        start = await admin.offsets(partitions, end=estimator.start == "latest", committed=True)
        entries[name] = Entry(
            generation=generations.get(name, 0) + 1,
            topic=estimator.topic,
            start={number: offset for (_, number), offset in start.items()},
            shape=shape_of(estimator),
        )
    referred_to = (*settings.sources, topics.routed, topics.changelog)
    return Manifest(
        revision=stored.revision + 1 if stored else 1,
        shards=settings.kafka.partitions,
        routing=HASH,
        topic_ids={topic: layouts[topic].id for topic in referred_to},
        estimators=entries,
        retired={name: last for name, last in generations.items() if name not in entries},
    )


def _partitions(layouts: Mapping[str, Layout]) -> list[Partition]:
    return [(topic, number) for topic, layout in layouts.items() for number in layout.leaders]


def _in_use(settings: Settings, stored: Manifest | None) -> str:
    if stored is None:
        return f"name: {settings.name} is the consumer group of another program that is running"
    differing = sorted(stored.estimators.keys() ^ settings.estimators.keys())
    return "\n".join(
        f"estimators.{name}: cannot be {'added' if name in settings.estimators else 'removed'} "
        f"while workers of {settings.name} run; stop them all first"
        for name in differing
    )
