"""A source partition: where each of its estimators has got to, and what happens when offsets are gone."""

from collections.abc import Mapping
from dataclasses import dataclass

from aiokafka import OffsetAndMetadata, TopicPartition

from streamsmooth.errors import StateError, StreamsmoothError
from streamsmooth.kafka.manifest.continuity import how_to_rebuild
from streamsmooth.records.wire.fetched import Messages, unpack
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.compute_thread import compute
from streamsmooth.worker.group.owned_partition import OwnedPartition
from streamsmooth.worker.ingest import bookmarks
from streamsmooth.worker.ingest.router import Router
from streamsmooth.worker.monitoring.logs import log
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.runtime.fetch_loop import FetchLoop
from streamsmooth.worker.runtime.fetching import Fetched


@dataclass(frozen=True)
class SourceContext:
    """What all of a worker's source partitions share."""

    cluster: Cluster
    fetch_loop: FetchLoop
    router: Router
    metrics: Metrics


class Source(OwnedPartition):
    """A source partition that this worker owns. An estimator has taken all that is below its position."""

    def __init__(self, partition: TopicPartition, shared: SourceContext) -> None:
        super().__init__(partition)
        self._shared = shared
        self._place = f"{partition.topic} partition {partition.partition}"
        manifest = shared.cluster.manifest
        entries = {
            name: entry for name, entry in manifest.estimators.items() if entry.topic == partition.topic
        }
        self._tags = {name: shared.cluster.bookmark_tag(name) for name in entries}
        self._positions = {name: entry.start.get(partition.partition, 0) for name, entry in entries.items()}
        self._unsure: set[str] = set()
        """The estimators that had no bookmark, and have read nothing yet."""

    @property
    def position(self) -> int:
        return min(self._positions.values())

    @property
    def _routed(self) -> Mapping[str, int]:
        """By estimator, the offset below which all is in the routed topic."""
        return self._positions

    def bookmark(self) -> OffsetAndMetadata:
        routed = self._routed
        text = bookmarks.write({self._tags[name]: position for name, position in routed.items()})
        return OffsetAndMetadata(min(routed.values()), text)

    async def run(self) -> None:
        shared = self._shared
        cluster = shared.cluster
        committed = await cluster.retrying(
            "show the group's offsets",
            lambda: cluster.admin.group_offsets(cluster.settings.name, [self.partition]),
        )
        kept = bookmarks.read(committed[self.partition].metadata if committed else None)
        self._positions |= {name: kept[tag] for name, tag in self._tags.items() if tag in kept}
        self._unsure = {name for name, tag in self._tags.items() if tag not in kept}
        self.reading = True
        shared.fetch_loop.add(self)
        try:
            await self.closing.wait()
            await shared.fetch_loop.finish(self)
        finally:
            shared.fetch_loop.discard(self)

    async def ingest(self, fetched: Fetched) -> None:
        """Route a batch. It takes several passes if it unpacks to much, or if an estimator is behind."""
        if fetched.start != self.position:
            raise RuntimeError(f"{self._place}: expected offset {self.position}, got {fetched.start}")
        while True:
            start = self.position
            try:
                messages = await compute(unpack, fetched.data, start, fetched.aborted)
            except StreamsmoothError as error:
                raise StreamsmoothError(f"{self._place}: {error}") from None
            if messages.end <= start:
                return
            due = [name for name, position in self._positions.items() if position == start]
            end = await self._take(messages, due)
            self._positions |= dict.fromkeys(due, end)
            self._unsure.difference_update(due)
            if end == start or (self.position == messages.end and not messages.more):
                return

    async def _take(self, messages: Messages, due: list[str]) -> int:
        """Deal with messages for these estimators, from the first on. Returns the next offset to take."""
        if len(messages):
            await self._shared.router.route(self.partition, messages, due)
        return messages.end

    async def out_of_range(self) -> None:
        cluster = self._shared.cluster
        await cluster.confirm()
        first = await cluster.offset(self.partition, end=False)
        if self.position < first:
            self._skip_to(first)
        elif self.position > (end := await cluster.offset(self.partition, end=True)):
            raise StateError(
                f"{self._place} ends at offset {end}, but was read up to {self.position}. Kafka has lost "
                f"records, and new ones would be taken for repeats. {how_to_rebuild(*self._positions)}"
            )

    def _skip_to(self, first: int) -> None:
        self._shared.metrics.lost.labels(self.partition.topic).inc(first - self.position)
        for name, position in self._positions.items():
            if position < first:
                fate = "perhaps before" if name in self._unsure else "before"
                log.error(
                    f"estimators.{name}: {first - position} offsets of {self._place}, {position} to "
                    f"{first - 1}, were deleted {fate} they were read. Going on from {first}"
                )
                self._positions[name] = first
