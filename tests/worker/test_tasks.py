import asyncio

import pytest

from streamsmooth.worker.tasks import Tasks


def test_a_cancellation_is_a_failure_only_if_nobody_asked_for_it():
    async def scenario():
        tasks, loop = Tasks(), asyncio.get_running_loop()

        async def wait_for(future):
            await future

        asked, inner = tasks.spawn(wait_for(loop.create_future())), loop.create_future()
        tasks.spawn(wait_for(inner))
        await asyncio.sleep(0)
        asked.cancel()
        await asyncio.wait([asked])
        assert not tasks.failure.done()
        inner.cancel()
        with pytest.raises(RuntimeError, match="ended unasked"):
            await asyncio.wait_for(tasks.failure, 5)

    asyncio.run(scenario())
