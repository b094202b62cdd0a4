"""Source topics filled with a workload, and the answer that each should give."""

import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from benchmarks.workloads import ESTIMATOR, Workload
from streamsmooth.engine.curve import Curve
from streamsmooth.engine.engine import Engine
from streamsmooth.settings.estimator import Estimator


@dataclass(frozen=True)
class Source:
    topic: str
    records: int
    workload: Workload
    expected: dict[str, Curve]
    """From the same observations, folded in this process with no JSON and no Kafka."""

    def check(self, title: str, events: dict[str, Any]) -> None:
        """Raise unless these last events, by stream, are the right answer."""
        if events.keys() != self.expected.keys():
            raise AssertionError(f"{title} published {len(events)} streams of {len(self.expected)}")
        for stream, curve in self.expected.items():
            where = f"{title}, stream {stream}"
            np.testing.assert_equal(events[stream]["count"], curve.count, where)
            # The same sums in the same order, so only rounding may differ. None becomes NaN.
            values = np.array(events[stream]["value"], dtype=float)
            np.testing.assert_allclose(values, curve.band.value, rtol=1e-9, atol=1e-9, err_msg=where)


def fill(broker: str, workload: Workload, records: int) -> Source:
    """Write the workload's first records to a new topic, uncompressed, in librdkafka's full batches."""
    topic = f"source-{uuid.uuid4().hex[:8]}"
    admin = AdminClient({"bootstrap.servers": broker})
    admin.create_topics([NewTopic(topic, workload.partitions, 1)])[topic].result()
    producer = Producer(
        {"bootstrap.servers": broker, "enable.idempotence": True, "linger.ms": 100, "log_level": 3}
    )
    for sent, (key, value) in enumerate(workload.messages(records), 1):
        producer.produce(topic, value, key)
        if sent % 80_000 == 0:  # before the producer's queue of 100,000 is full
            producer.flush()
    producer.flush()

    engine = Engine(ESTIMATOR, Estimator.checked(workload.settings))
    for observations in workload.observations(records):
        engine.fold(observations)
    return Source(topic, records, workload, {stream: engine.curve(stream) for stream in engine.streams})
