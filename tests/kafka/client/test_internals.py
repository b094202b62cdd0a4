import asyncio

import pytest
from aiokafka.client import AIOKafkaClient
from aiokafka.errors import RequestTimedOutError
from aiokafka.protocol.fetch import FetchRequest

from streamsmooth.kafka.client.internals import OwnClientId


def test_a_request_that_outlasts_its_connection_times_out_like_any_other(cluster):
    async def fetch_nothing_for_too_long():
        options = {"client_id": OwnClientId("test"), "request_timeout_ms": 2000}
        client = AIOKafkaClient(bootstrap_servers=cluster.address, **options)
        await client.bootstrap()
        node = client.get_random_node()
        await client.ready(node)
        request = FetchRequest(10_000, 1, 1000, 0, [(cluster.source, [(0, 0, 1000)])])
        waiting = asyncio.create_task(client.send(node, request))
        await asyncio.sleep(0.2)
        dropped, client._conns = client._conns, {}  # as another task does when it finds one closed
        try:
            await waiting
        finally:
            client._conns = dropped
            await client.close()

    with pytest.raises(RequestTimedOutError):
        asyncio.run(fetch_nothing_for_too_long())
