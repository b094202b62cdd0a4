"""The table's rows: a view of the engines' arrays, by estimator, stream and target."""

import copy
from collections.abc import ItemsView, Iterator, Mapping, ValuesView

from streamsmooth.engine.reading.target_sums import TargetSums
from streamsmooth.worker.shard.estimator_state import EstimatorState
from streamsmooth.worker.shard.state import ShardState

Key = tuple[str, str, int]
"""An estimator, a stream, and the index of a target among the `points` of the stream's event."""


class Rows(Mapping[Key, TargetSums]):
    """Reads rows from any thread while blocks are folded. No row exists as an object until it is read.

    Each row that is given out is the caller's own copy. `items` and `values` give all of one stream's rows
    as they stood at one moment between two blocks.
    """

    def __init__(self) -> None:
        self.shards: tuple[ShardState, ...] = ()
        """Replaced and never changed, so that a reader can go through it while shards come and go."""

    def __getitem__(self, key: Key) -> TargetSums:
        if isinstance(key, tuple) and len(key) == 3:
            name, stream, target = key
            sums = self._sums_of(name, stream)
            if target in range(len(sums)):
                return copy.deepcopy(sums[int(target)])
        raise KeyError(key)

    def __iter__(self) -> Iterator[Key]:
        for estimator, stream in self._streams():
            for target in range(estimator.target_count(stream)):
                yield estimator.name, stream, target

    def __len__(self) -> int:
        return sum(estimator.target_count(stream) for estimator, stream in self._streams())

    def items(self) -> ItemsView[Key, TargetSums]:
        return _Items(self)

    def values(self) -> ValuesView[TargetSums]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[Key, TargetSums]]:
        """Each key with its row. Looking the keys up one by one would fail if a stream changed meanwhile."""
        for estimator, stream in self._streams():
            for target, row in enumerate(estimator.target_sums(stream)):
                yield (estimator.name, stream, target), copy.deepcopy(row)

    def _streams(self) -> Iterator[tuple[EstimatorState, str]]:
        for state in self.shards:
            for estimator in state.estimators.values():
                for stream in estimator.streams():
                    yield estimator, stream

    def _sums_of(self, name: str, stream: str) -> list[TargetSums]:
        for state in self.shards:
            if name in state.estimators and (sums := state.estimators[name].target_sums(stream)):
                return sums
        return []


class _Items(ItemsView[Key, TargetSums]):
    _mapping: Rows

    def __iter__(self) -> Iterator[tuple[Key, TargetSums]]:
        return self._mapping.pairs()


class _Values(ValuesView[TargetSums]):
    _mapping: Rows

    def __iter__(self) -> Iterator[TargetSums]:
        return (row for _, row in self._mapping.pairs())
