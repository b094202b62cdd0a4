"""What librdkafka wrote and a real broker stored, fetched as bytes."""

import asyncio
import time

from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from streamsmooth.records.wire.fetched import unpack


async def fetch(address, topic):
    client = AIOKafkaClient(bootstrap_servers=address)
    await client.bootstrap()
    try:
        request = FetchRequest(100, 1, 2**24, 1, [(topic, [(0, 0, 2**24)])])
        response = await client.send(client.get_random_node(), request)
    finally:
        await client.close()
    *_, aborted, _, raw = response.topics[0][1][0]
    return unpack(raw, 0, aborted or [])


def test_every_codec_is_read_and_aborted_transactions_are_not(broker, name):
    address = {"bootstrap.servers": broker.address}
    admin, expected = AdminClient(address), []
    admin.create_topics([NewTopic(name, 1)])[name].result()
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = Producer({**address, "compression.type": codec, "transactional.id": f"{name}-{codec}"})
        producer.init_transactions(30)
        for commit in (False, True):
            sent = [(b"key", f"{codec} {commit} {i} ".encode() * 9, [("n", b"%d" % i)]) for i in range(900)]
            producer.begin_transaction()
            for key, value, headers in sent:
                producer.produce(name, value, key, headers=headers)
            producer.flush()
            (producer.commit_transaction if commit else producer.abort_transaction)(30)
            expected += sent * commit
    # The last marker is written just after its commit is acknowledged.
    deadline, end = time.monotonic() + 10, 10 * (900 + 1)
    while (messages := asyncio.run(fetch(broker.address, name))).end < end and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [
        (messages.key(i), messages.value(i), messages.headers(i)) for i in range(len(messages))
    ] == expected
