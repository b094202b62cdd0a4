"""Reading a shard's state back from the changelog. Its producer has fenced the last owner by now.

Nothing else touches the state yet, so this has a thread of its own. On the computing thread, each piece of
the changelog would queue behind other shards' folds and checkpoints.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from aiokafka import TopicPartition
from aiokafka.client import AIOKafkaClient

from streamsmooth.errors import StateError
from streamsmooth.kafka import changelog
from streamsmooth.kafka.manifest.continuity import how_to_rebuild
from streamsmooth.records.wire.fetched import unpack
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.group.partition_task import Lost
from streamsmooth.worker.runtime.fetching import PARTITION_BYTES, Fetched, Link, leader_of
from streamsmooth.worker.shard.estimator_state import Sums
from streamsmooth.worker.shard.state import ShardState

Progress = Callable[[str | None], None]
"""Is told the complaint that will hold if the restore gets no further, and None once it has read all."""


async def restore(state: ShardState, cluster: Cluster, client: AIOKafkaClient, progress: Progress) -> None:
    """Fill an empty state, or raise a `StateError`. Damage is never read as a fresh start."""
    changelog = TopicPartition(cluster.topics.changelog, state.shard)
    # Trimming follows a snapshot, so a start that is read first cannot be past the snapshot read next.
    first = await cluster.offset((cluster.topics.routed, state.shard), end=False)
    # The committed end could stop short of the last owner's final commit, whose marker is on its way.
    end = await cluster.offset(changelog, end=True)
    try:
        values = await _latest_values(changelog, end, cluster, client, progress)
        progress(f"the restore of shard {state.shard} has been loading its snapshot")
        await asyncio.to_thread(load, state, values, f"{changelog.topic} partition {state.shard}")
        progress(None)
        await _check_routed(state, first, cluster)
    except StateError:
        # A worker that was paused here may have read a part of its successor's snapshots.
        if await cluster.offset(changelog, end=True) != end:
            raise Lost("another worker has written its changelog") from None
        raise


async def _check_routed(state: ShardState, first: int, cluster: Cluster) -> None:
    topics = cluster.topics
    end = await cluster.offset((topics.routed, state.shard), end=True)
    if not first <= state.saved <= state.published <= end:
        raise StateError(
            f"{topics.changelog} partition {state.shard} needs offsets {state.saved} to {state.published} of "
            f"{topics.routed}, which holds {first} to {end}: records of one of the two have been deleted"
        )


async def _latest_values(
    log: TopicPartition, end: int, cluster: Cluster, client: AIOKafkaClient, progress: Progress
) -> dict[bytes, bytes]:
    position = await cluster.offset(log, end=False)
    values: dict[bytes, bytes] = {}
    with contextlib.closing(Link(client)) as link:
        while position < end:
            progress(
                f"the restore of shard {log.partition} has been stuck at offset {position} of {log.topic}, "
                "perhaps behind another producer's open transaction,"
            )
            for fetched in await link.fetch(leader_of(client, log), {log: position}, PARTITION_BYTES):
                if not fetched.in_range:
                    raise StateError(f"{log.topic} partition {log.partition} has lost offset {position}")
                position = await asyncio.to_thread(_apply, fetched, values)
    return values


def _apply(fetched: Fetched, values: dict[bytes, bytes]) -> int:
    messages = unpack(fetched.data, fetched.start, fetched.aborted)
    for at in range(len(messages)):
        key, value = messages.key(at) or b"", messages.value(at)
        if value is None:
            values.pop(key, None)
        else:
            values[key] = value
    return messages.end


def load(state: ShardState, values: dict[bytes, bytes], place: str) -> None:
    """Move the changelog's latest values into the state. Each is freed as its stream is rebuilt."""

    def note(key: bytes, otherwise: object) -> Any:
        return (
            changelog.read_note(values.pop(key), f"{key.decode()} in {place}") if key in values else otherwise
        )

    state.position = state.saved = note(changelog.SNAPSHOT, 0)
    published = note(changelog.PUBLISHED, {"offset": 0, "estimators": {}})
    state.published = published["offset"]
    state.standings = {name: changelog.Standing(*parts) for name, parts in published["estimators"].items()}
    for name in state.sums.keys() & state.standings.keys():
        state.sums[name].follow(state.standings[name])
    for key in values:
        estimator, generation, row = changelog.read_key(key, place)
        if not state.saved:
            raise StateError(f"{place} is damaged: it has rows, and no note of their snapshot")
        if (sums := state.sums_of(estimator, generation, f"a row in {place}")) is None:
            state.void.append(key)
        elif row:
            sums.stored[row.stream] = max(sums.stored.get(row.stream, 0), row.block + 1)
    for sums in state.sums.values():
        try:
            _load_sums(sums, values, f"estimator {sums.name} in {place}")
        except StateError as error:
            raise StateError(f"{error}. {how_to_rebuild(sums.name)}") from None


def _load_sums(sums: Sums, values: dict[bytes, bytes], place: str) -> None:
    sealed = values.pop(changelog.marks_key(sums.name, sums.generation), None)
    note: Any = changelog.read_note(sealed, f"the marks of {place}") if sealed else {"rows": 0, "marks": []}
    if note["rows"] != (found := sum(sums.stored.values())):
        raise StateError(f"{place} is damaged: its snapshot has {note['rows']} rows, and {found} were found")
    sums.marks = {source: (offset, index) for source, offset, index in note["marks"]}
    if sealed:
        sums.engine.generation = note["generation"]
    for stream, count in sums.stored.items():
        keys = (
            changelog.row_key(changelog.Row(sums.name, stream, block), sums.generation)
            for block in range(count)
        )
        try:
            sums.engine.restore(stream, [values.pop(key, b"") for key in keys])
        except StateError as error:
            raise StateError(f"{place}: {error}") from None
