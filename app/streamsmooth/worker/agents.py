"""The Faust app: two agents and a table."""

from typing import Any

from faust import StreamT

from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.service import Settings
from streamsmooth.worker.ingest.source import Source
from streamsmooth.worker.runtime.app import App, Batch
from streamsmooth.worker.runtime.table import StateTable
from streamsmooth.worker.shard.shard import Shard

# So many partitions may await the broker's acknowledgements at once, and share its round trips.
_CONCURRENCY = 16


async def ingest(batches: StreamT[Batch[Source]]) -> None:
    """Decode the source topics, and route each stream's rows to its shard."""
    async for batch in batches:
        with batch.handling():
            await batch.reader.ingest(batch.fetched)


async def estimate(batches: StreamT[Batch[Shard]]) -> None:
    """Fold the routed blocks into the table."""
    async for batch in batches:
        with batch.handling():
            await batch.reader.fold(batch.fetched)


def build_app(settings: Settings) -> tuple[App, StateTable]:
    app, topics = App(settings.name), Topics(settings)
    table: Any = StateTable(app, name="state", changelog_topic=app.topic(topics.changelog))
    app.tables.add(table)
    app.agent(app.batches(*settings.sources), concurrency=_CONCURRENCY)(ingest)
    app.agent(app.batches(topics.routed), concurrency=_CONCURRENCY)(estimate)
    return app, table
