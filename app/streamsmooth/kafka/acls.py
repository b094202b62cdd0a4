"""The ACLs that each command needs, and finding those that are missing before any work depends on them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.admin import Admin
from streamsmooth.kafka.connection import SEE_TOPICS
from streamsmooth.kafka.topics import Topics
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
    read_back = [name for name in topics.wanted if name != topics.dead_letters]
    return [
        Grant("topic", [*settings.sources, *read_back], ["Read"]),
        Grant("topic", list(topics.wanted), ["Write", "DescribeConfigs", *creating]),
        Grant("topic", [topics.routed], ["Delete"]),
        Grant("group", [settings.name], ["Read"]),
        Grant("transactional-id", [f"{settings.name}."], ["Write"], prefixed=True),
    ]


def for_readers(settings: Settings) -> list[Grant]:
    return [Grant("topic", [Topics(settings).estimates(name) for name in settings.estimators], ["Read"])]


def for_senders(sources: Iterable[str]) -> list[Grant]:
    return [Grant("topic", list(sources), ["Write"])]


async def require_acls(admin: Admin, grants: Iterable[Grant]) -> None:
    """Raise, naming every operation on a topic that is not allowed.

    A worker would otherwise learn of one only at its first dead letter or trim. Create is not asked for,
    since it is needed only while a topic is missing.
    """
    needed: dict[str, list[str]] = {}
    for grant in grants:
        for topic in grant.names if grant.kind == "topic" else ():
            needed.setdefault(topic, []).extend(each for each in grant.operations if each in _CODES)
    missing = [
        f"  {', '.join(lacking)} on topic {topic}"
        for topic, allowed in sorted((await admin.operations(needed)).items())
        if (lacking := [each for each in needed[topic] if not allowed >> _CODES[each] & 1])
    ]
    if missing:
        raise StreamsmoothError("\n".join(["Kafka's ACLs do not allow this client:", *missing, SEE_TOPICS]))
