"""One shard's part of the table: its estimators' sums, and the routed offsets that they stand at."""

from collections.abc import Iterator

from streamsmooth.errors import StateError
from streamsmooth.kafka import changelog
from streamsmooth.kafka.changelog import Standing
from streamsmooth.worker.shard.estimator_state import Change, Sums

MOST_PENDING_BYTES = 4 * 2**20
"""Of a shard's anomaly and drift events, beyond which it folds nothing until they are committed."""


class ShardState:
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
        self.standings: dict[str, Standing] = {}
        """As restored. Those of removed estimators are kept, in case their names come back."""

    @property
    def crowded(self) -> bool:
        return sum(sums.pending.nbytes for sums in self.sums.values()) > MOST_PENDING_BYTES

    @property
    def stored_rows(self) -> int:
        return sum(sum(sums.stored.values()) for sums in self.sums.values())

    @property
    def needs_snapshot(self) -> bool:
        """Whether the next checkpoint must have one. `published` notes one limit for a whole replay."""
        return any(sums.limit_changed for sums in self.sums.values())

    def has_news(self, *, snapshot: bool) -> bool:
        """Whether a checkpoint is of use. The published offset never falls, so none is during a replay."""
        return self.position >= self.published and (
            self.position > (self.saved if snapshot else self.published)
            or any(sums.republishing for sums in self.sums.values())
        )

    def published_note(self) -> Change:
        standings = self.standings | {name: sums.standing for name, sums in self.sums.items()}
        note = {"offset": self.position, "estimators": {name: [*each] for name, each in standings.items()}}
        return changelog.PUBLISHED, changelog.write_note(note)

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
        yield changelog.SNAPSHOT, changelog.write_note(self.position)
