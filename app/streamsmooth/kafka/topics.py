"""The topics that an app owns: their names, how they must be configured, and making sure that they are."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from streamsmooth.errors import SettingsError
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.connection import SEE_TOPICS
from streamsmooth.kafka.client.metadata import TopicDescription
from streamsmooth.settings.service import Settings

# Kafka frees and compacts only closed segments, and its usual ones close at 1 GB or after a week.
_SEGMENT_BYTES = 50 << 20
_SMALL_SEGMENTS = {"segment.bytes": str(_SEGMENT_BYTES), "segment.ms": "14400000"}
# A subscriber that starts must read through every open segment, which is mostly superseded events.
_SMALLER_SEGMENTS = _SMALL_SEGMENTS | {"segment.bytes": str(16 << 20)}
# Kafka's usual 1 MB is less than the event of a large grid.
_LARGE_RECORDS = {"max.message.bytes": str(8 << 20)}
_COMPACTED = {"cleanup.policy": "compact", **_LARGE_RECORDS}
_PLAIN = {"cleanup.policy": "delete", **_LARGE_RECORDS}


def shard_producer_id(app: str, shard: int) -> str:
    """A shard's transactional id. Starting its producer fences the last writer, and ends its transaction."""
    return f"{app}.shard-{shard}"


@dataclass(frozen=True)
class Topic:
    """One topic as it should be."""

    name: str
    partitions: int
    required: dict[str, str]
    """The configuration that exact results or a quick restore depend on, so that it is verified."""
    advised: dict[str, str] = field(default_factory=dict)
    """The configuration that it is created with, and that its operator may change."""

    def faults(self, partitions: int, configs: dict[str, str]) -> Iterator[str]:
        """A line for each way in which an existing topic falls short."""
        if partitions < self.partitions:
            yield (
                f"topic {self.name}: partitions must be at least {self.partitions}, got {partitions}. "
                f"Add the rest with `kafka-topics.sh --alter --partitions {self.partitions}`"
            )
        for key, wanted in self.required.items():
            found = configs[key]
            if key == "max.message.bytes":
                holds = int(found) >= int(wanted)
                wanted = f"at least {wanted}"
            elif key == "segment.bytes":
                holds = int(found) <= int(wanted)
                wanted = f"at most {wanted}"
            else:
                holds = found == wanted
            if not holds:
                yield f"topic {self.name}: {key} must be {wanted}, got {found}"


class Topics:
    """The names and configuration of an app's own topics.

    All but the manifest have `kafka.partitions` partitions, so shard p can write partition p of each.
    Kafka cannot take a partition away, so any more are let be: every write names its partition.
    """

    most_record_bytes = 8_000_000
    """The largest key, value and headers, together, that each of them accepts. A producer's
    `max_request_size` must allow it too. The topics' own limit leaves room for a batch's framing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.routed = f"{settings.name}.routed"
        self.changelog = f"{settings.name}.changelog"
        self.manifest = f"{settings.name}.manifest"
        self.dead_letters = f"{settings.name}.dead-letters"

    def estimates(self, estimator: str) -> str:
        """The topic of an estimator's curves."""
        return f"{self._settings.name}.estimates.{estimator}"

    def anomalies(self, estimator: str) -> str:
        return f"{self._settings.name}.anomalies.{estimator}"

    def drift(self, estimator: str) -> str:
        return f"{self._settings.name}.drift.{estimator}"

    @property
    def of_alerts(self) -> list[str]:
        """The anomaly and drift topics of the estimators that have those settings."""
        return [
            topic
            for name, each in self._settings.estimators.items()
            for topic, setting in ((self.anomalies(name), each.anomalies), (self.drift(name), each.drift))
            if setting
        ]

    @property
    def of_events(self) -> list[str]:
        """The topics that subscribers read."""
        return [*map(self.estimates, self._settings.estimators), *self.of_alerts]

    @property
    def wanted(self) -> dict[str, Topic]:
        """Every topic that the app writes, by name."""
        shards = self._settings.kafka.partitions
        unlimited = {"retention.ms": "-1", "retention.bytes": "-1"}
        topics = [
            Topic(self.manifest, 1, _COMPACTED),
            Topic(self.routed, shards, _PLAIN | unlimited, _SMALL_SEGMENTS),
            Topic(
                self.changelog, shards, _COMPACTED | {"segment.bytes": str(_SEGMENT_BYTES)}, _SMALL_SEGMENTS
            ),
            Topic(self.dead_letters, shards, _PLAIN),
            *(
                Topic(self.estimates(name), shards, _COMPACTED, _SMALLER_SEGMENTS)
                for name in self._settings.estimators
            ),
            # Compaction would keep only each stream's last event.
            *(Topic(name, shards, _PLAIN) for name in self.of_alerts),
        ]
        return {topic.name: topic for topic in topics}

    async def ensure(self, admin: Admin, names: Collection[str]) -> dict[str, TopicDescription]:
        """Create those of the named topics that are missing, and verify them all."""
        wanted = self.wanted
        existing = await admin.describe(names)
        if missing := [name for name in names if name not in existing]:
            await self._require_creation_allowed(admin)
            for topic in (wanted[name] for name in missing):
                await admin.create(topic.name, topic.partitions, topic.advised | topic.required)
            existing = await admin.existing(names)
        await self._require_no_faults(admin, existing)
        return existing

    async def verify(self, admin: Admin) -> list[str]:
        """Create nothing, raise what a worker would, and return the topics that it would create."""
        existing = await admin.describe(self.wanted)
        await self._require_no_faults(admin, existing)
        if missing := [name for name in self.wanted if name not in existing]:
            await self._require_creation_allowed(admin)
        return missing

    async def _require_creation_allowed(self, admin: Admin) -> None:
        if not self._settings.kafka.create_topics:
            absent = sorted(self.wanted.keys() - (await admin.describe(self.wanted)).keys())
            raise SettingsError(
                f"kafka.create_topics is false, but these do not exist: {', '.join(absent)}\n{SEE_TOPICS}"
            )

    async def _require_no_faults(self, admin: Admin, existing: Mapping[str, TopicDescription]) -> None:
        wanted = self.wanted
        faults = [
            fault
            for name, description in existing.items()
            for fault in wanted[name].faults(len(description.leaders), await admin.configs(name))
        ]
        if faults:
            raise SettingsError("\n".join(faults))


async def find_sources(
    admin: Admin, settings: Settings, topics: Collection[str]
) -> dict[str, TopicDescription]:
    """The description of each source topic, or a `SettingsError` for the first that does not exist."""
    descriptions = await admin.describe(topics)
    for name, estimator in settings.estimators.items():
        if estimator.topic in topics and estimator.topic not in descriptions:
            raise SettingsError(
                f"estimators.{name}.topic: {estimator.topic} does not exist at "
                f"{settings.kafka.bootstrap_servers}; create it first, or correct the name"
            )
    return descriptions
