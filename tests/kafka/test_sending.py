import asyncio
import random
from collections import Counter

import pytest
from confluent_kafka import Producer

from streamsmooth.errors import InputError
from streamsmooth.kafka.sending import Sender


def test_rows_keep_their_order_and_go_where_java_s_partitioner_puts_them(cluster):
    topic, theirs = f"{cluster.name}-ours", f"{cluster.name}-theirs"
    keys = [f"T{number}é".encode() for number in range(40)]
    for each in (topic, theirs):
        cluster.create(each, 3)
    producer = Producer(cluster.options | {"partitioner": "murmur2"})
    for key in keys:
        producer.produce(theirs, b"", key)
    producer.flush(20)
    homes = {record.key(): record.partition() for record in cluster.read(theirs)} | {None: 0}
    choose = random.Random(1).choice
    rows = [(choose([*keys, None]), b"%060d" % number) for number in range(60_000)]

    sender = Sender(cluster.settings(curve={"topic": topic}), topic)
    asyncio.run(sender.send(iter([rows[:45_000], [], rows[45_000:]])))

    records = sorted(cluster.read(topic), key=lambda record: record.partition())
    found = [(record.partition(), record.key(), record.value()) for record in records]
    assert found == sorted(((homes[key], key, value) for key, value in rows), key=lambda row: row[0])
    assert sender.sent == Counter(record.partition() for record in records)


def test_nothing_follows_a_refused_row_and_what_went_before_is_counted(cluster):
    huge = random.Random(1).randbytes(1_100_000)
    sender = Sender(cluster.settings(), cluster.source)
    with pytest.raises(InputError, match=r"max\.message\.bytes is too small for 1 row"):
        asyncio.run(sender.send(iter([[(None, b"before"), (None, huge), (None, b"after")]])))
    assert [record.value() for record in cluster.read(cluster.source)] == [b"before"]
    assert sender.sent == {0: 1}
