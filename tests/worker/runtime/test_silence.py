import asyncio

from aiokafka.errors import KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from streamsmooth.worker.runtime import silence
from tests.faults.proxy import Proxy


def test_a_connection_that_was_last_answered_just_after_the_question_is_closed_too(broker, monkeypatch):
    monkeypatch.setattr(silence, "_ANSWER_SECONDS", 2)

    async def connected(proxy):
        connection = silence._Connection("127.0.0.1", proxy.port)
        await connection.connect()
        return connection

    async def closed_with_it(proxy):
        asking = await connected(proxy)
        proxy.silence()
        await asyncio.sleep(0.1)
        question = asyncio.ensure_future(asking.send(MetadataRequest([])))
        answered_once = await connected(proxy)
        await asyncio.sleep(1.4)
        fresh = await connected(proxy)
        (outcome,) = await asyncio.gather(question, return_exceptions=True)
        assert isinstance(outcome, KafkaError)
        found = not answered_once.connected(), not fresh.connected()
        fresh.close()
        return found

    with Proxy(int(broker.address.rpartition(":")[2])) as proxy:
        assert asyncio.run(closed_with_it(proxy)) == (True, False)
