from contextlib import closing

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from streamsmooth.demo.broker import Broker
from streamsmooth.errors import StreamsmoothError


def test_data_and_extra_properties_outlast_a_kill():
    with Broker({"num.partitions": 3}) as broker:
        client = {"bootstrap.servers": broker.address, "log_level": 0}
        producer = Producer(client)
        producer.produce("kept", b"before the crash", partition=2)
        assert producer.flush(30) == 0
        broker.kill()
        broker.start()
        with closing(Consumer({**client, "group.id": "reader"})) as consumer:
            consumer.assign([TopicPartition("kept", 2, 0)])
            assert consumer.poll(30).value() == b"before the crash"
    assert not broker.folder.exists()


def test_a_broker_that_cannot_start_says_why():
    with pytest.raises(StreamsmoothError, match=r"num\.partitions"), Broker({"num.partitions": "many"}):
        pass
