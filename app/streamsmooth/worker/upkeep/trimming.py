"""Deleting the routed blocks that a committed snapshot has made needless."""

from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.table.table import StateTable


class Trimmer:
    """Trims the routed partition of each of this worker's shards up to its last snapshot."""

    every = 2.0
    """Seconds between runs. Only disk space waits for it, and one request serves all shards."""

    def __init__(self, cluster: Cluster, table: StateTable) -> None:
        self._cluster = cluster
        self._table = table
        self._trimmed: dict[tuple[str, int], int] = {}

    async def run(self) -> None:
        saved = {(self._cluster.topics.routed, state.shard): state.saved for state in self._table.shards}
        due = {partition: at for partition, at in saved.items() if at > self._trimmed.get(partition, 0)}
        if due:
            await self._cluster.admin.trim(due)
            self._trimmed |= due
