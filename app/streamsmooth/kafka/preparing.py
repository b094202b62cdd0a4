"""What a worker does before it joins its group: check the topics, and agree on the manifest.

Adding an estimator takes two revisions. The first names it, after which a worker with the old settings can
no longer start work. Then the group's offsets are moved back to its start, and the second says that this is
done. Whichever worker finds the first revision finishes the job, so a crash between them loses nothing.
"""

import asyncio
import logging
import time
from collections.abc import Mapping

from streamsmooth.errors import SettingsError, StateError
from streamsmooth.kafka.admin import Admin, Partition
from streamsmooth.kafka.manifest import Entry, Manifest, propose_manifest, read_manifest
from streamsmooth.kafka.metadata import Layout
from streamsmooth.kafka.shaping import changes, shape_of
from streamsmooth.kafka.topics import Topics, find_sources
from streamsmooth.records.routing import HASH
from streamsmooth.settings.service import Settings

log = logging.getLogger(__name__)

# Two steps suffice unless a worker with other estimators keeps undoing them.
_MOST_STEPS = 6
_CONTESTED = "estimators: another worker has changed them; restart every worker with the same settings"
_REBUILD = "To rebuild an estimator from what its source still holds, give it a new name."
_START_OVER = "To start over from what the sources still hold, give the app a new name."


async def prepare(settings: Settings) -> Manifest:
    """Reach the cluster, check the sources, create and verify the app's topics, and return the manifest.

    Estimators are added and removed to match the settings, if no worker runs. The group's offsets are then
    at or before every new estimator's start, so a worker resumes at the group's offset, or at the lowest
    `start` of the topic's estimators where there is none, and skips the rows below each one's own `start`.

    Raises `SettingsError` if the settings differ from what is stored or running, `StateError` if a topic was
    recreated or the manifest is damaged, and `Unavailable` if no broker answers.
    """
    topics = Topics(settings)
    async with Admin(settings.kafka) as admin:
        sources = await find_sources(admin, settings, settings.sources)
        await topics.ensure(admin, [topics.manifest])
        # A worker that crashed stays a member until its session runs out.
        deadline, waiting = time.monotonic() + settings.kafka.session_timeout + 2, False
        steps = 0
        while steps <= _MOST_STEPS:
            stored = await _read_and_check(admin, settings)
            if stored and not stored.rewinding and stored.estimators.keys() == settings.estimators.keys():
                await topics.ensure(admin, topics.wanted)
                return stored
            if not await admin.members(settings.name):
                await _advance(admin, settings, stored, sources)
                steps += 1
                continue
            if time.monotonic() > deadline:
                raise SettingsError(_in_use(settings, stored))
            if not waiting:
                log.info("the estimators have changed: waiting for group %s to be empty", settings.name)
                waiting = True
            await asyncio.sleep(0.5)
    raise SettingsError(_CONTESTED)


async def confirm(admin: Admin, settings: Settings, manifest: Manifest) -> None:
    """Raise unless the manifest is still in force and its topics are still the same ones.

    A worker calls this after each assignment, before it reads anything: between `prepare` and its joining
    the group, or while it was cut off, another worker may have found the group empty and changed things.
    """
    _check_ids(manifest.topic_ids, await admin.topic_ids(manifest.topic_ids), settings)
    if await read_manifest(admin, settings) != manifest:
        raise SettingsError(_CONTESTED)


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


async def _advance(
    admin: Admin, settings: Settings, stored: Manifest | None, sources: dict[str, Layout]
) -> None:
    """Propose the next revision on the way to these settings."""
    if stored and stored.estimators.keys() == settings.estimators.keys():
        if await _rewind(admin, settings.name, [stored.estimators[name] for name in stored.rewinding]):
            settled = stored.model_copy(update={"revision": stored.revision + 1, "rewinding": ()})
            await propose_manifest(settings, settled)
        return
    topics = Topics(settings)
    layouts = sources | await topics.ensure(admin, topics.wanted)
    before = stored.estimators if stored else {}
    generations = (stored.retired if stored else {}) | {name: old.generation for name, old in before.items()}
    entries = {name: before[name] for name in settings.estimators if name in before}
    added = [name for name in settings.estimators if name not in before]
    for name in added:
        estimator = settings.estimators[name]
        partitions = _partitions({estimator.topic: sources[estimator.topic]})
        start = await admin.offsets(partitions, end=estimator.start == "latest", committed=True)
        entries[name] = Entry(
            generation=generations.get(name, 0) + 1,
            topic=estimator.topic,
            start={number: offset for (_, number), offset in start.items()},
            shape=shape_of(estimator),
        )
    unfinished = [name for name in stored.rewinding if name in entries] if stored else []
    proposal = Manifest(
        revision=stored.revision + 1 if stored else 1,
        shards=settings.kafka.partitions,
        routing=HASH,
        topic_ids={topic: layouts[topic].id for topic in (*sources, topics.routed, topics.changelog)},
        estimators=entries,
        retired={name: last for name, last in generations.items() if name not in entries},
        rewinding=(*unfinished, *added),
    )
    await propose_manifest(settings, proposal)


async def _rewind(admin: Admin, group: str, entries: list[Entry]) -> bool:
    """Move the group's offsets back to where new estimators start. The others will drop the repeats."""
    layouts = await admin.layouts({entry.topic for entry in entries})
    committed = await admin.group_offsets(group, _partitions(layouts))
    moved = {}
    for (topic, number), offset in committed.items():
        start = min(entry.start.get(number, 0) for entry in entries if entry.topic == topic)
        if start < offset:
            moved[topic, number] = start
    return not moved or await admin.set_group_offsets(group, moved)


def _partitions(layouts: Mapping[str, Layout]) -> list[Partition]:
    return [(topic, number) for topic, layout in layouts.items() for number in layout.leaders]


def _in_use(settings: Settings, stored: Manifest | None) -> str:
    if stored is None:
        return f"name: {settings.name} is the consumer group of another program that is running"
    differing = sorted(stored.estimators.keys() ^ settings.estimators.keys()) or stored.rewinding
    return "\n".join(
        f"estimators.{name}: cannot be {'added' if name in settings.estimators else 'removed'} "
        f"while workers of {settings.name} run; stop them all first"
        for name in differing
    )
