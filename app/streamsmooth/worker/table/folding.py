"""What the records of the routed topic do to a shard: a block is folded, and a sweep expires streams."""

import asyncio
import contextlib
import logging

from streamsmooth.errors import StateError
from streamsmooth.kafka import changelog
from streamsmooth.kafka.manifest.continuity import remedy_for
from streamsmooth.records.routed import blocks
from streamsmooth.records.wire.fetched import unpack
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.labels import SWEEP, Label
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.runtime.fetching import Fetched
from streamsmooth.worker.shard.estimator_state import EstimatorState
from streamsmooth.worker.shard.memory import Account
from streamsmooth.worker.shard.state import ShardState


def _reserve(
    state: ShardState, account: Account, label: Label, block: blocks.Block, estimators: list[EstimatorState]
) -> bool:
    """Get the memory that folding a block will take, or note that it is wanted. Returns whether it did."""
    footprint = state.footprint
    # Far from the ceiling the worst case fits, and no stream need be looked at.
    if account.resize(footprint + len(block.names) * sum(each.engine.most_growth for each in estimators)):
        return True
    needed = footprint + sum(each.growth(label, block, replaying=state.replaying) for each in estimators)
    if account.resize(needed):
        return True
    account.wanted = needed
    return False


class BlockFolding:
    """Applies routed records to shards' states, on the compute thread."""

    def __init__(self, cluster: Cluster, metrics: Metrics) -> None:
        self._cluster = cluster
        self._metrics = metrics

    def fold_batch(self, state: ShardState, fetched: Fetched, account: Account, until: asyncio.Event) -> None:
        """Apply a batch's records in order. Any left over are fetched again, here or by the next owner."""
        if fetched.start != state.position:
            raise RuntimeError(f"{fetched.partition}: expected offset {state.position}, got {fetched.start}")
        messages = unpack(fetched.data, fetched.start, fetched.aborted)
        stamps = messages.timestamp.tolist()
        for at, offset in enumerate(messages.offset.tolist()):
            if until.is_set() or state.cutting or state.has_too_many_alerts:
                break
            key = messages.key(at) or b""
            if not self._apply(state, account, offset, stamps[at], key, messages.value(at) or b""):
                break
            account.resize(state.footprint, already_taken=True)
            state.advance(offset + 1)

    def _apply(
        self, state: ShardState, account: Account, offset: int, stamp: int, key: bytes, value: bytes
    ) -> bool:
        """Apply one record whole, or else not at all if it must wait for memory. Returns whether it did."""
        recipients: list[tuple[EstimatorState, list[int]]] = []
        try:
            if offset != state.position:
                raise StateError(f"a block is missing before it, at offset {state.position}")
            label = Label.read(key, "its key")
            for name, generation, readings in label.recipients:
                if estimator := state.owner_of(name, generation, "it"):
                    recipients.append((estimator, readings))
                elif label.source != SWEEP:
                    self._count_outdated(name, value)
            if label.source == SWEEP:
                for estimator, _ in recipients:
                    estimator.expire(changelog.read_note(value, "a sweep"), replaying=state.replaying)
            elif recipients:
                block = blocks.read(value)
                if not _reserve(state, account, label, block, [estimator for estimator, _ in recipients]):
                    return False
                for estimator, readings in recipients:
                    refused = estimator.fold(label, block, readings, stamp, replaying=state.replaying)
                    if refused:
                        self._say_full(state.shard, estimator)
        except StateError as error:
            remedy = remedy_for(error, [estimator.name for estimator, _ in recipients])
            raise StateError(
                f"{self._cluster.topics.routed} partition {state.shard}, offset {offset}: {error}{remedy}"
            ) from None
        return True

    def _count_outdated(self, estimator: str, block: bytes) -> None:
        # It may be the very damage that its estimator was reset for.
        with contextlib.suppress(StateError):
            self._metrics.records.labels(estimator, "outdated").inc(len(blocks.read(block).offset))

    def _say_full(self, shard: int, estimator: EstimatorState) -> None:
        self._cluster.reminders.say(
            ("refused", estimator.name),
            logging.ERROR,
            f"estimators.{estimator.name}.max_streams: shard {shard} has its full share, "
            f"{len(estimator.engine.streams)} streams, and is refusing the records of new ones",
        )
