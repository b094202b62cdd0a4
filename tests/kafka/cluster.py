"""An app's view of the test broker, through confluent-kafka: a client that shares no code with ours."""

import time
from contextlib import contextmanager

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

from streamsmooth.settings.service import Settings


class Cluster:
    def __init__(self, address, name):
        self.address, self.name, self.source = address, name, f"{name}-source"
        self.options = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.options)

    def settings(self, kafka=None, **estimators):
        plain = {"topic": self.source, "stream": "turbine", "x": "wind", "y": "power"}
        own = {"bootstrap_servers": self.address, "partitions": 2, "session_timeout": "1s"}
        tables = {name: plain | keys for name, keys in (estimators or {"curve": {}}).items()}
        return Settings.checked({"name": self.name, "kafka": own | (kafka or {}), "estimators": tables})

    def write_settings(self, folder, more=""):
        path = folder / "app.toml"
        path.write_text(
            f'name = "{self.name}"\n[kafka]\nbootstrap_servers = "{self.address}"\n[estimators.curve]\n'
            f'topic = "{self.source}"\nx = "wind"\ny = "power"\n{more}'
        )
        return path

    def topics(self):
        return self.admin.list_topics(timeout=20).topics

    def create(self, topic, partitions=1, config=None):
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
        wait_until(lambda: topic in self.topics())

    def widen(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_until(lambda: len(self.topics()[topic].partitions) == partitions)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: topic not in self.topics())

    def configs(self, topic):
        (answer,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {key: entry.value for key, entry in answer.result().items()}

    def produce(self, topic, records, partition=0):
        producer = Producer(self.options | {"message.max.bytes": 10_000_000})
        failures = []
        for key, value in records:
            producer.produce(
                topic, value, key, partition, on_delivery=lambda error, _: failures.append(error)
            )
        assert not producer.flush(20)
        assert not any(failures)

    def transact(self, topic, records, producer_id=None):
        """Write records in a transaction, and return its producer with the transaction still open."""
        producer_id = producer_id or f"{self.name}-{time.monotonic()}"
        producer = Producer(self.options | {"transactional.id": producer_id})
        producer.init_transactions(20)
        producer.begin_transaction()
        for key, value in records:
            producer.produce(topic, value, key, 0)
        assert not producer.flush(20)
        return producer

    def read(self, topic):
        """Every record of a topic that has had no transactions."""
        reader = Consumer(self.options | {"group.id": f"{self.name}-reader", "fetch.wait.max.ms": 20})
        partitions = [TopicPartition(topic, number, 0) for number in self.topics()[topic].partitions]
        count = sum(reader.get_watermark_offsets(partition, 20)[1] for partition in partitions)
        reader.assign(partitions)
        records = reader.consume(count, 20) if count else []
        reader.close()
        return records

    def latest(self, topic):
        """What a committed subscriber is left with: the last value of each key that has one."""
        options = {"group.id": f"{self.name}-reader", "fetch.wait.max.ms": 20, "enable.partition.eof": True}
        reader = Consumer(self.options | options | {"enable.auto.commit": False})
        unread = set(self.topics()[topic].partitions)
        reader.assign([TopicPartition(topic, number, 0) for number in unread])
        values = {}
        while unread:
            record = reader.poll(20)
            if record.error():
                unread.discard(record.partition())
            else:
                values[record.key()] = record.value()
        reader.close()
        return {key: value for key, value in values.items() if value is not None}

    def commit(self, topic, partition, offset, *, thousands):
        """Commit one offset over and over, which leaves a long log for a coordinator to load."""
        consumer = Consumer(self.options | {"group.id": self.name, "enable.auto.commit": False})
        for _ in range(thousands):
            consumer.commit(offsets=[TopicPartition(topic, partition, offset)] * 1000, asynchronous=False)
        consumer.close()

    @contextmanager
    def member(self):
        """Keep the app's group occupied, as a running worker does."""
        consumer = Consumer(self.options | {"group.id": self.name, "enable.auto.commit": False})
        consumer.subscribe([self.source])
        try:
            wait_until(lambda: (consumer.poll(0.05), consumer.assignment())[1])
            yield
        finally:
            consumer.close()


def wait_until(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
