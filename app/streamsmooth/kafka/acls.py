"""The ACLs that each command needs, and finding those that are missing before any work depends on them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from aiokafka.client import CoordinationType

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.connection import SEE_TOPICS
from streamsmooth.kafka.topics import Topics, shard_producer_id
from streamsmooth.settings.service import Settings

# Kafka's AclOperation codes, which are also their bits in a topic's authorized operations.
_CODES = {"Read": 3, "Write": 4, "Delete": 6, "DescribeConfigs": 10}


class Grant(NamedTuple):
    """Operations on some resources of one kind. Kafka adds Describe to Read, Write and Delete."""

    kind: Literal["topic", "group", "transactional-id"]
    names: list[str]
    operations: list[str]
    prefixed: bool = False


def for_workers(settings: Settings) -> list[Grant]:
    """Topics are named one by one: a prefix could also let a worker write to a source, or delete it."""
    topics = Topics(settings)
    creating = ["Create"] if settings.kafka.create_topics else []
    # The estimates are read to delete those of a past generation.
    read_back = [name for name in topics.wanted if name not in (topics.dead_letters, *topics.of_alerts)]
    return [
        Grant("topic", [*settings.sources, *read_back], ["Read"]),
        Grant("topic", list(topics.wanted), ["Write", "DescribeConfigs", *creating]),
        Grant("topic", [topics.routed], ["Delete"]),
        Grant("group", [settings.name], ["Read"]),
        Grant("transactional-id", [f"{settings.name}."], ["Write"], prefixed=True),
    ]


def for_readers(settings: Settings) -> list[Grant]:
    return [Grant("topic", Topics(settings).of_events, ["Read"])]


def for_senders(sources: Iterable[str]) -> list[Grant]:
    return [Grant("topic", list(sources), ["Write"])]


async def require_acls(admin: Admin, grants: list[Grant]) -> None:
    """Raise, naming all that is not allowed. A worker would learn of some only at its first dead letter."""
    missing = await _missing_on_topics(admin, [grant for grant in grants if grant.kind == "topic"])
    for kind, (name, *_), operations, _ in grants:
        if kind == "group" and not await admin.may_find(CoordinationType.GROUP, name):
            missing.append(f"{', '.join(operations)} on group {name}")
        if kind == "transactional-id":
            first = shard_producer_id(name.removesuffix("."), 0)
            if not await admin.may_find(CoordinationType.TRANSACTION, first):
                missing.append(f"{', '.join(operations)} on transactional ids that start with {name}")
    if missing:
        lines = "".join(f"  {line}\n" for line in missing)
        raise StreamsmoothError(f"ACLs are missing. This client needs:\n{lines}{SEE_TOPICS}")


async def _missing_on_topics(admin: Admin, grants: list[Grant]) -> list[str]:
    """Create is not asked for, since it is needed only while a topic does not exist."""
    needed: dict[str, list[str]] = defaultdict(list)
    for grant in grants:
        for topic in grant.names:
            needed[topic] += [each for each in grant.operations if each in _CODES]
    return [
        f"{', '.join(lacking)} on topic {topic}"
        for topic, allowed in sorted((await admin.operations(needed)).items())
        if (lacking := [each for each in needed[topic] if not allowed >> _CODES[each] & 1])
    ]
