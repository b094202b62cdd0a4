"""One shard's part of the table: its estimators' sums, and the routed offsets that they stand at."""

import time
from collections.abc import Iterator, Mapping

from streamsmooth.engine.engine import Engine
from streamsmooth.errors import StateError
from streamsmooth.records import blocks
from streamsmooth.worker import rows
from streamsmooth.worker.labels import Label
from streamsmooth.worker.metrics import EstimatorMetrics
from streamsmooth.worker.rows import Row

Change = tuple[bytes, bytes | None]
"""A changelog record: a key, and its value or a tombstone."""

_NOTHING_YET = (-1, 0)


class Sums:
    """One estimator's streams in one shard."""

    def __init__(self, name: str, engine: Engine, generation: int, metrics: EstimatorMetrics) -> None:
        self.name, self.engine, self.generation, self.metrics = name, engine, generation, metrics
        self.marks: dict[int, tuple[int, int]] = {}
        """By source partition, the offset and index of the last row folded."""
        self.stored: dict[str, int] = {}
        """By stream, how many blocks the changelog holds."""
        self.unpublished: list[int] = []
        """The timestamp of each block folded since the last checkpoint."""

    def fold(self, label: Label, piece: bytes, *, replaying: bool) -> int:
        """Fold the rows of a block that are new. Returns how many `max_streams` refused."""
        began, counters = time.perf_counter(), self.metrics.records
        block = blocks.read(piece, self.marks.get(label.source, _NOTHING_YET))
        fresh, refused = len(block.offset), 0
        if fresh:
            refused = self.engine.fold(block.observations)
            self.marks[label.source] = int(block.offset[-1]), int(block.index[-1])
            self.metrics.update.observe(time.perf_counter() - began)
        if replaying:
            counters["replayed"].inc(fresh)
            return 0
        counters["folded"].inc(fresh - refused)
        if block.repeats or refused:
            counters["repeated"].inc(block.repeats)
            counters["refused"].inc(refused)
        if fresh > refused and label.oldest >= 0:
            self.unpublished.append(label.oldest)
        return refused

    def changes(self) -> Iterator[Change]:
        """What the changelog lacks. It counts as stored from here on: a failed commit ends the shard."""
        for stream in self.engine.take_unsaved():
            values: list[bytes | None] = [*self.engine.snapshot(stream)]
            before, self.stored[stream] = self.stored.get(stream, 0), len(values)
            for block, value in enumerate(values + [None] * (before - len(values))):
                yield rows.row_key(Row(self.name, stream, block), self.generation), value
        marks = [[source, *mark] for source, mark in self.marks.items()]
        note = {"rows": sum(self.stored.values()), "marks": marks}
        yield rows.marks_key(self.name, self.generation), rows.write_note(note)


class ShardState(Mapping[Row, bytes]):
    """All that a shard remembers. Always saved <= published, and saved <= position."""

    def __init__(self, shard: int, sums: dict[str, Sums]) -> None:
        self.shard, self.sums = shard, sums
        self.position = 0
        """The next routed offset to fold."""
        self.published = 0
        """The routed offset that the committed events stand at. A replay is still below it."""
        self.saved = 0
        """The routed offset that the committed snapshot stands at."""
        self.void: list[bytes] = []
        """Changelog keys of removed estimators and past generations, for the next snapshot to delete."""

    def sums_of(self, estimator: str, generation: int, place: str) -> Sums | None:
        """Whom a block or a row belongs to, or None if it is void."""
        sums = self.sums.get(estimator)
        if sums and generation > sums.generation:
            raise StateError(
                f"{place} is of generation {generation}, and {estimator} is in {sums.generation}"
            )
        return sums if sums and generation == sums.generation else None

    def advance(self, position: int) -> None:
        if self.position < self.published <= position:
            # The replay is over, and the last owner has published all that it changed.
            for sums in self.sums.values():
                sums.engine.take_changed()
        self.position = position

    def changes(self) -> Iterator[Change]:
        """A snapshot at `position`."""
        while self.void:
            yield self.void.pop(), None
        for sums in self.sums.values():
            yield from sums.changes()
        yield rows.SNAPSHOT, rows.write_note(self.position)

    def __getitem__(self, row: Row) -> bytes:
        sums = self.sums[row.estimator]
        if not 0 <= row.block < sums.stored.get(row.stream, 0):
            raise KeyError(row)
        return sums.engine.snapshot(row.stream)[row.block]

    def __iter__(self) -> Iterator[Row]:
        for name, sums in self.sums.items():
            for stream, count in sums.stored.items():
                yield from (Row(name, stream, block) for block in range(count))

    def __len__(self) -> int:
        return sum(sum(sums.stored.values()) for sums in self.sums.values())
