"""The Faust app, with the parts that a worker replaces.

Faust's topics, conductor, streams and agents are its own. Its consumer, which knows one record at
a time, its producer, and its recovery, which cannot read transactions, are not started.
"""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import faust
from faust.tables import TableManager
from faust.types import TP, Message

from streamsmooth.errors import StreamsmoothError
from streamsmooth.worker.runtime.fetch_loop import Cursor
from streamsmooth.worker.runtime.fetching import Fetched

Reader = TypeVar("Reader", bound=Cursor)

_USE_OWN_APP = "since it replaces Faust's consumer and producer. Use a faust.App of your own beside it"


class Batch(NamedTuple, Generic[Reader]):
    """One Faust event: all that a fetch brought for one partition."""

    reader: Reader
    fetched: Fetched
    done: asyncio.Future[None]

    @contextlib.contextmanager
    def handling(self) -> Iterator[None]:
        """Report the outcome to the fetch loop. Faust would log an error and go on to the next event."""
        try:
            yield
        except Exception as error:
            self.done.set_exception(error)
        else:
            self.done.set_result(None)


class _BatchSchema(faust.Schema[None, Any]):
    def loads_value(self, app: Any, message: Message, **options: Any) -> Any:
        return message.value


class _Subscriber:
    """What the conductor and the streams ask of a consumer. Fetch loops do the fetching."""

    def __init__(self, app: faust.App) -> None:
        self.beacon = app.beacon
        self.topics: asyncio.Future[list[str]] = app.loop.create_future()
        self._unacked_messages: set[Message] = set()

    async def subscribe(self, topics: Iterable[str]) -> None:
        self.topics.set_result([*topics])

    def on_buffer_full(self, partition: TP) -> None:
        """A fetch loop waits for each batch, so there is nothing to pause or resume."""

    on_buffer_drop = on_buffer_full


class _Tables(TableManager):
    async def on_start(self) -> None:
        for table in self.values():
            await table.start()
        self._tables_registered.set()

    async def on_stop(self) -> None:
        for table in self.values():
            await table.stop()

    async def wait_until_recovery_completed(self) -> bool:
        """Each shard restores its own part of the table, while the others go on."""
        return False


class App(faust.App):
    """A Faust app whose events are fetched batches."""

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            loop=asyncio.get_running_loop(),
            env={},
            TableManager=_Tables,
            topic_allow_declare=False,
            web_enabled=False,
        )
        self._subscriber = _Subscriber(self)

    def batches(self, *topics: str) -> faust.TopicT:
        """A topic for an agent. Cursors keep the positions, so Faust tracks no acknowledgements."""
        return self.topic(*topics, schema=_BatchSchema(), acks=False)

    async def subscription(self) -> list[str]:
        """Start the agents and the table, and return the topics that the agents read."""
        await self.start()
        self.flow_control.resume()
        return await self._subscriber.topics

    async def open_channels(self, partitions: Iterable[tuple[str, int]]) -> None:
        await self.topics.on_partitions_assigned({TP(*partition) for partition in partitions})

    async def deliver(self, reader: Cursor, fetched: Fetched) -> None:
        """Give a batch to its topic's agent, and wait until that has dealt with it."""
        batch: Any = Batch(reader, fetched, self.loop.create_future())
        topic, number = fetched.partition
        # Faust drops events of a past generation, so it is never told of a new one.
        generation = self.consumer_generation_id
        await self.topics.on_message(
            Message(topic, number, fetched.start, 0, 0, None, None, batch, None, generation_id=generation)
        )
        # If the partition is given up meanwhile, the agent must still be able to report.
        await asyncio.shield(batch.done)

    def agent(self, *arguments: Any, **options: Any) -> Any:
        """Faust would accept an agent after the start, and never give it an event."""
        if self.started:
            raise StreamsmoothError(f"a worker's app takes no more agents, {_USE_OWN_APP}")
        return super().agent(*arguments, **options)

    async def maybe_start_producer(self) -> NoReturn:
        """Faust's producer knows nothing of the settings, and would send to its default broker."""
        raise StreamsmoothError(f"a worker's app cannot send, {_USE_OWN_APP}")

    async def on_stop(self) -> None:
        """There is no consumer of Faust's to stop, and no producer to flush."""

    def on_init_dependencies(self) -> list[Any]:
        return [self.agents, self.topics, self.tables]

    def _new_consumer(self) -> Any:
        return self._subscriber

    def _init_fixups(self) -> list[Any]:
        """Faust would start Django wherever it finds Django's environment variable."""
        return []

    def _create_directories(self) -> None:
        """A worker keeps nothing on disk."""
