"""Making, reading and removing the topics of a run."""

import time
from collections.abc import Generator
from contextlib import closing, suppress

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

_PATIENCE = 300
_READER = {
    "group.id": "unused",
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
    "log_level": 2,
}


def create(broker: str, topic: str, partitions: int) -> list[int]:
    """Create a topic, wait until it serves, and return its end offsets."""
    admin = AdminClient({"bootstrap.servers": broker, "log_level": 2})
    admin.create_topics([NewTopic(topic, partitions, 1)], request_timeout=_PATIENCE)[topic].result()
    options = {**_READER, "bootstrap.servers": broker, "isolation.level": "read_uncommitted"}
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if topic in admin.list_topics().topics:
            with closing(Consumer(options)) as consumer, suppress(KafkaException):
                places = [TopicPartition(topic, partition) for partition in range(partitions)]
                return [consumer.get_watermark_offsets(place, 5)[1] for place in places]
        time.sleep(0.05)
    raise TimeoutError(f"{topic} was not ready after {_PATIENCE} s")


def delete(broker: str, prefix: str) -> None:
    admin = AdminClient({"bootstrap.servers": broker, "log_level": 2})
    if topics := [topic for topic in admin.list_topics().topics if topic.startswith(prefix)]:
        for deleted in admin.delete_topics(topics).values():
            deleted.result()


def committed(broker: str, name: str, seconds: float) -> Generator[list[Message]]:
    """The messages committed in each span of so many seconds, from before their topic exists."""
    with closing(Consumer({**_READER, "bootstrap.servers": broker})) as consumer:
        # Asking for all topics creates none.
        while not (topic := consumer.list_topics().topics.get(name)) or not topic.partitions:
            time.sleep(0.1)
            yield []
        consumer.assign([TopicPartition(name, partition, OFFSET_BEGINNING) for partition in topic.partitions])
        while True:
            yield [message for message in consumer.consume(10_000, seconds) if not message.error()]


def count_committed(broker: str, name: str) -> int:
    """All of a topic's committed messages, read to its end. One that does not exist has none."""
    with closing(
        Consumer({**_READER, "bootstrap.servers": broker, "enable.partition.eof": True})
    ) as consumer:
        topic, count = consumer.list_topics().topics.get(name), 0
        unread = set(topic.partitions if topic else ())
        consumer.assign([TopicPartition(name, partition, OFFSET_BEGINNING) for partition in unread])
        while unread:
            if (message := consumer.poll(_PATIENCE)) is None:
                raise TimeoutError(f"{name} was not read to its end after {_PATIENCE} s")
            if not (error := message.error()):
                count += 1
            elif error.code() == KafkaError._PARTITION_EOF:
                unread -= {message.partition()}
        return count
