"""What a shard does with one record of the routed topic: a block of rows, or a sweep."""

import contextlib
import logging

from streamsmooth.errors import StateError
from streamsmooth.kafka import changelog
from streamsmooth.kafka.manifest.continuity import how_to_rebuild
from streamsmooth.records.routed import blocks
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.labels import SWEEP, Label, Taker
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.shard.estimator_state import Sums
from streamsmooth.worker.shard.state import ShardState


class Folder:
    def __init__(self, state: ShardState, cluster: Cluster, metrics: Metrics) -> None:
        self._state, self._cluster, self._metrics = state, cluster, metrics

    def take(self, offset: int, stamp: int, key: bytes, piece: bytes) -> None:
        """Act on the record at the state's position, and move past it."""
        state, replaying, takers = self._state, offset < self._state.published, list[tuple[Sums, Taker]]()
        try:
            if offset != state.position:
                raise StateError(f"a block is missing before it, at offset {state.position}")
            label = Label.read(key, "its key")
            for taker in label.takers:
                if sums := state.sums_of(taker.estimator, taker.generation, "it"):
                    takers.append((sums, taker))
                elif label.source != SWEEP:
                    self._count_outdated(taker.estimator, piece)
            if label.source == SWEEP:
                for sums, _ in takers:
                    sums.expire(changelog.read_note(piece, "a sweep"), replaying=replaying)
            elif takers:
                block = blocks.read(piece)
                for sums, taker in takers:
                    if sums.fold(label, block, taker.readings, stamp, replaying=replaying):
                        self._say_full(sums)
        except StateError as error:
            remedy = f". {how_to_rebuild(*(sums.name for sums, _ in takers))}" if takers else ""
            raise StateError(
                f"{self._cluster.topics.routed} partition {state.shard}, offset {offset}: {error}{remedy}"
            ) from None
        state.advance(offset + 1)

    def _count_outdated(self, estimator: str, piece: bytes) -> None:
        # It may be the very damage that its estimator was reset for.
        with contextlib.suppress(StateError):
            self._metrics.records.labels(estimator, "outdated").inc(len(blocks.read(piece).offset))

    def _say_full(self, sums: Sums) -> None:
        self._cluster.reminders.say(
            ("refused", sums.name),
            logging.ERROR,
            f"estimators.{sums.name}.max_streams: shard {self._state.shard} has its full share, "
            f"{len(sums.engine.streams)} streams, and is refusing the records of new ones",
        )
