"""The next revision of the manifest. Adding an estimator and resetting one both begin a generation here."""

from collections.abc import Collection, Mapping

from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.metadata import partitions_of
from streamsmooth.kafka.manifest.fixed_settings import fixed_settings_of
from streamsmooth.kafka.manifest.record import Entry, Manifest
from streamsmooth.kafka.topics import Topics
from streamsmooth.records.routed.routing import HASH
from streamsmooth.settings.service import Settings


async def source_offsets(admin: Admin, topic: str, *, end: bool) -> dict[int, int]:
    """By partition, a source's first offset or, with `end`, where a committed reader would stop."""
    offsets = await admin.offsets(partitions_of(await admin.existing([topic])), end=end, committed=True)
    return {number: offset for (_, number), offset in sorted(offsets.items())}


def revised(
    settings: Settings,
    stored: Manifest | None,
    ids: Mapping[str, str],
    *,
    keep: Collection[str],
    begin: Mapping[str, dict[int, int]],
) -> Manifest:
    """Keep some estimators, begin a generation of others at given offsets, and retire the rest.

    `ids` are today's, of the routed topic, the changelog and the sources of those that begin.
    """
    topics = Topics(settings)
    before, uncleared = (stored.estimators, stored.clearing) if stored else ({}, ())
    generations = (stored.retired if stored else {}) | {name: old.generation for name, old in before.items()}
    entries = {name: before[name] for name in keep}
    for name, start in begin.items():
        estimator = settings.estimators[name]
        # No worker has run in a generation that is still being cleared, so its number is not used up.
        generation = generations.get(name, 0) + (name not in uncleared)
        entries[name] = Entry(
            generation=generation,
            topic=estimator.topic,
            start=start,
            fixed_settings=fixed_settings_of(estimator),
        )
    read = {name: stored.source_id(name) for name in keep} if stored else {}
    topic_ids = {entries[name].topic: read[name] for name in keep}
    topic_ids |= {
        topic: ids[topic]
        for topic in (*(entries[name].topic for name in begin), topics.routed, topics.changelog)
    }
    return Manifest(
        revision=stored.revision + 1 if stored else 1,
        shards=settings.kafka.partitions,
        routing=HASH,
        topic_ids=topic_ids,
        estimators=entries,
        retired={name: last for name, last in generations.items() if name not in entries},
        clearing=tuple(sorted(entries.keys() & {*uncleared, *begin})) if stored else (),
        stale={name: known for name, known in read.items() if known != topic_ids[entries[name].topic]},
    )
