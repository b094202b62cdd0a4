"""One estimator's streams in one shard, and all that its topics and the changelog have yet to hear."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from streamsmooth.engine.alerts import Anomaly, Drift
from streamsmooth.engine.engine import Engine
from streamsmooth.kafka import changelog
from streamsmooth.kafka.changelog import Row, Standing
from streamsmooth.records.events.encoding import Origin, anomaly_event, drift_event, estimate_event
from streamsmooth.records.routed.blocks import Block
from streamsmooth.settings.service import TopicEstimator
from streamsmooth.worker.labels import Label
from streamsmooth.worker.monitoring.metrics import EstimatorMetrics

Change = tuple[bytes, bytes | None]
"""A record of a compacted topic: a key, and its value or a tombstone."""

_NOTHING_YET = (-1, 0)


@dataclass
class Pending:
    """What has happened since the last checkpoint. A replay adds nothing: its events are published."""

    timestamps: list[int] = field(default_factory=list)
    """Of each block folded."""
    anomalies: list[tuple[Anomaly, bytes]] = field(default_factory=list)
    drifts: list[tuple[Drift, bytes]] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    nbytes: int = 0
    """Of the events of those anomalies and drifts."""


class Sums:
    def __init__(
        self,
        name: str,
        settings: TopicEstimator,
        engine: Engine,
        topic_id: str,
        metrics: EstimatorMetrics,
    ) -> None:
        """The engine starts in the manifest's generation. `topic_id` is that of the estimates topic."""
        self.name, self.engine, self.metrics = name, engine, metrics
        self._settings, self._topic_id = settings, topic_id
        self.generation = self._first = engine.generation
        """The estimator's, which blocks and rows carry. The engine's own rises as streams expire."""
        self._max_streams = self._replay_max_streams = engine.max_streams
        self.marks: dict[int, tuple[int, int]] = {}
        """By source partition, the offset and index of the last row folded."""
        self.stored: dict[str, int] = {}
        """By stream, how many blocks the changelog holds."""
        self._obsolete: dict[str, int] = {}
        """The same for streams that have expired since the last snapshot."""
        self.pending = Pending()
        self.republishing = False
        """Whether the estimates topic is a new one, which lacks even the streams that have not changed."""

    @property
    def standing(self) -> Standing:
        return Standing(
            self.generation, self._first, self.engine.generation, self._topic_id, self._max_streams
        )

    @property
    def limit_changed(self) -> bool:
        """Whether blocks since the last snapshot may have been folded under another `max_streams`."""
        return self._replay_max_streams != self._max_streams

    def follow(self, last: Standing) -> None:
        """Go on from what the last checkpoint said of this name, before any snapshot is loaded."""
        if last.generation == self.generation:
            self._first, self.republishing = last.first, last.topic_id != self._topic_id
            self._replay_max_streams = last.max_streams
        else:
            self._first = max(self.generation, last.latest + 1)
        self.engine.generation = self._first

    def fold(self, label: Label, block: Block, readings: list[int], stamp: int, *, replaying: bool) -> int:
        """Fold the rows of a block that are new. Returns how many `max_streams` refused."""
        began, counters = time.perf_counter(), self.metrics.records
        repeats = block.repeats(self.marks.get(label.source, _NOTHING_YET))
        fresh, refused = len(block.offset) - repeats, 0
        if fresh:
            self.engine.max_streams = self._replay_max_streams if replaying else self._max_streams
            refused = self.engine.fold(block.observations(repeats, readings, len(self._settings.x)), stamp)
            self.marks[label.source] = int(block.offset[-1]), int(block.index[-1])
            self.metrics.update.observe(time.perf_counter() - began)
        alerts = self.engine.take_alerts()
        if replaying:
            counters["replayed"].inc(fresh)
            return 0
        counters["folded"].inc(fresh - refused)
        if repeats or refused:
            counters["repeated"].inc(repeats)
            counters["refused"].inc(refused)
        if fresh > refused and label.oldest >= 0:
            self.pending.timestamps.append(label.oldest)
        for alert in alerts:
            if isinstance(alert, Anomaly):
                place = int(block.offset[repeats + alert.row]), int(block.index[repeats + alert.row])
                event = anomaly_event(alert, Origin(self._settings.topic, label.source, *place))
                self.pending.anomalies.append((alert, event))
            elif isinstance(alert, Drift):
                self.pending.drifts.append((alert, event := drift_event(alert)))
            self.pending.nbytes += len(event)
        return refused

    def expire(self, before: int, *, replaying: bool) -> None:
        """Drop the streams whose last block was routed before this time."""
        if expired := self.engine.expire(before):
            self.engine.generation += 1
            self._obsolete |= {stream: self.stored.pop(stream) for stream in expired if stream in self.stored}
            if not replaying:
                self.pending.expired += expired

    def estimates(self) -> Iterator[Change]:
        """What the estimates topic lacks. Tombstones come first, since a stream may be back already."""
        for stream in self.pending.expired:
            yield stream.encode(), None
        changed = self.engine.take_changed()
        for stream in self.engine.streams if self.republishing else changed:
            yield stream.encode(), estimate_event(self.engine.curve(stream), self._settings)
        self.republishing = False

    def changes(self) -> Iterator[Change]:
        """What the changelog lacks. It counts as stored from here on: a failed commit ends the shard."""
        self._replay_max_streams = self._max_streams
        for stream in self.engine.take_unsaved():
            values = self.engine.snapshot(stream)
            before = self.stored.get(stream) or self._obsolete.pop(stream, 0)
            self.stored[stream] = len(values)
            yield from self._rows(stream, [*values, *[None] * (before - len(values))])
        while self._obsolete:
            stream, before = self._obsolete.popitem()
            yield from self._rows(stream, [None] * before)
        marks = [[source, *mark] for source, mark in self.marks.items()]
        note = {"rows": sum(self.stored.values()), "marks": marks, "generation": self.engine.generation}
        yield changelog.marks_key(self.name, self.generation), changelog.write_note(note)

    def _rows(self, stream: str, values: list[bytes | None]) -> Iterator[Change]:
        for block, value in enumerate(values):
            yield changelog.row_key(Row(self.name, stream, block), self.generation), value
