import asyncio
import random

from aiokafka import TopicPartition

from streamsmooth.kafka.client.connection import client_options
from streamsmooth.records.wire.fetched import unpack
from streamsmooth.worker.runtime.clients import new_client
from streamsmooth.worker.runtime.fetch_loop import BYTES_IN_FLIGHT, Cursor, FetchLoop
from streamsmooth.worker.runtime.fetching import PARTITION_BYTES
from streamsmooth.worker.tasks import Tasks

PARTITIONS, RECORDS, RECORD_BYTES = 16, 6, 600_000


class Place(Cursor):
    position = 0

    async def out_of_range(self):
        raise AssertionError("nothing was deleted")


def test_a_backlog_waits_in_kafka_beyond_the_bytes_in_flight_and_all_of_it_arrives(cluster):
    cluster.create(topic := f"{cluster.source}-wide", PARTITIONS)
    for number in range(PARTITIONS):
        cluster.produce(topic, [(None, random.Random(0).randbytes(RECORD_BYTES))] * RECORDS, number)
    places = [Place(TopicPartition(topic, number)) for number in range(PARTITIONS)]
    in_hand, peaks, drained = {}, [], asyncio.Event()

    async def deliver(place, fetched):
        in_hand[place] = len(fetched.data)
        await asyncio.sleep(0.1)
        peaks.append(sum(in_hand.values()))
        place.position = unpack(fetched.data, fetched.start, fetched.aborted).end
        del in_hand[place]
        if all(place.position == RECORDS for place in places):
            drained.set()

    async def drain():
        client = new_client(client_options(cluster.settings().kafka), [topic])
        await client.bootstrap()
        fetch_loop = FetchLoop(client, Tasks(), deliver, linger=0)
        for place in places:
            fetch_loop.add(place)
        await drained.wait()
        await client.close()

    asyncio.run(asyncio.wait_for(drain(), 60))
    assert BYTES_IN_FLIGHT / 2 < max(peaks) <= BYTES_IN_FLIGHT < PARTITIONS * RECORDS * RECORD_BYTES


def test_a_lone_partition_is_fetched_in_batches_of_twice_the_usual_size_and_no_more(cluster):
    cluster.create(topic := f"{cluster.source}-lone", 1)
    cluster.produce(topic, [(None, random.Random(0).randbytes(RECORD_BYTES))] * 4 * RECORDS, 0)

    async def first_size():
        sizes = asyncio.Queue()

        async def deliver(_, fetched):
            await sizes.put(len(fetched.data))
            await asyncio.Event().wait()

        client = new_client(client_options(cluster.settings().kafka), [topic])
        await client.bootstrap()
        FetchLoop(client, Tasks(), deliver, linger=0).add(Place(TopicPartition(topic, 0)))
        size = await sizes.get()
        await client.close()
        return size

    assert PARTITION_BYTES < asyncio.run(asyncio.wait_for(first_size(), 60)) <= 2 * PARTITION_BYTES
