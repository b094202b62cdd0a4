"""The CPU time of fetching through the worker's own connection, beside aiokafka's.

python -m benchmarks.fetch_connection
"""

import random
import statistics
import time

import uvloop
from aiokafka import AIOKafkaProducer
from aiokafka.protocol.fetch import FetchRequest
from confluent_kafka.admin import AdminClient, NewTopic

from streamsmooth.demo.broker import Broker
from streamsmooth.records.memory import keep_freed_memory
from streamsmooth.worker.runtime.clients import new_client
from streamsmooth.worker.runtime.fetch_connection import FetchConnection
from streamsmooth.worker.runtime.fetch_loop import BYTES_IN_FLIGHT
from streamsmooth.worker.runtime.fetching import PARTITION_BYTES

TOPIC = "bytes"
PARTITIONS = 6
RECORD_BYTES = 2**18
ROUNDS = 20


async def fill(address: str) -> None:
    async with AIOKafkaProducer(bootstrap_servers=address) as producer:
        for partition in range(PARTITIONS):
            for _ in range(PARTITION_BYTES // RECORD_BYTES):
                await producer.send_and_wait(TOPIC, random.randbytes(RECORD_BYTES), partition=partition)


async def measure(address: str) -> None:
    await fill(address)
    client = new_client({"bootstrap_servers": address}, [TOPIC])
    await client.bootstrap()
    node = client.get_random_node()
    connection = await FetchConnection.open(client, node)
    starts = [(partition, 0, PARTITION_BYTES) for partition in range(PARTITIONS)]
    request = FetchRequest(500, 1, BYTES_IN_FLIGHT, 1, [(TOPIC, starts)])
    ways = {"streamsmooth": lambda: connection.ask(request), "aiokafka": lambda: client.send(node, request)}
    costs: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, fetch in ways.items():
            began = time.process_time()
            response = await fetch()
            seconds = time.process_time() - began
            costs[name].append(1e9 * seconds / sum(len(share[-1]) for share in response.topics[0][1]))
    connection.close()
    await client.close()
    medians = {name: statistics.median(each) for name, each in costs.items()}
    for name, cost in medians.items():
        print(f"{name}: {cost:.2f} ns of CPU time a byte")
    print(f"ratio: {medians['aiokafka'] / medians['streamsmooth']:.1f}")


def main() -> None:
    keep_freed_memory()
    with Broker() as broker:
        admin = AdminClient({"bootstrap.servers": broker.address})
        admin.create_topics([NewTopic(TOPIC, PARTITIONS)])[TOPIC].result(30)
        uvloop.run(measure(broker.address))


if __name__ == "__main__":
    main()
