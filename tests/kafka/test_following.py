import asyncio
from contextlib import aclosing

from streamsmooth.kafka.following import follow


async def take(updates, count):
    async with asyncio.timeout(30):
        return [(await anext(updates))[1:] for _ in range(count)]


def test_the_latest_of_each_stream_comes_first_and_then_only_what_is_committed(cluster):
    topic = f"{cluster.name}.estimates.curve"
    cluster.create(topic, 2)
    cluster.produce(topic, [(b"a", b"1"), (b"gone", b"1"), (b"a", b"2"), (b"b", b"1"), (b"gone", None)])
    cluster.transact(topic, [(b"a", b"aborted")]).abort_transaction()

    async def run():
        async with aclosing(follow(cluster.settings(), ["curve"])) as updates:
            assert await take(updates, 2) == [("curve", "a", b"2"), ("curve", "b", b"1")]
            cluster.transact(topic, [(b"b", b"aborted")]).abort_transaction()
            cluster.transact(topic, [(b"a", b"3"), (b"a", b"4"), (b"b", None)]).commit_transaction()
            assert await take(updates, 3) == [
                ("curve", "a", b"3"),
                ("curve", "a", b"4"),
                ("curve", "b", None),
            ]

    asyncio.run(run())


def test_a_topic_is_waited_for_and_followed_when_it_is_made_again(cluster, caplog):
    topic = f"{cluster.name}.estimates.curve"

    async def run():
        async with aclosing(follow(cluster.settings(), ["curve"])) as updates:
            first = asyncio.create_task(take(updates, 1))
            await asyncio.sleep(0.5)
            for event in (b"old", b"new"):
                cluster.create(topic)
                cluster.produce(topic, [(b"a", event)])
                assert await (first if event == b"old" else take(updates, 1)) == [("curve", "a", event)]
                cluster.delete(topic)

    asyncio.run(run())
    ours = [each.message for each in caplog.records if each.name.startswith("streamsmooth")]
    assert ours == [f"waiting for a worker to create {topic}"]


def test_a_topic_that_appears_repeats_nothing_of_the_others(cluster):
    first, second = (f"{cluster.name}.estimates.{name}" for name in ("curve", "other"))
    cluster.create(first)
    cluster.produce(first, [(b"a", b"1")])

    async def run():
        async with aclosing(follow(cluster.settings(), ["curve", "other"])) as updates:
            assert await take(updates, 1) == [("curve", "a", b"1")]
            cluster.create(second)
            cluster.produce(second, [(b"b", b"1")])
            assert await take(updates, 1) == [("other", "b", b"1")]
            cluster.produce(first, [(b"a", b"2")])
            assert await take(updates, 1) == [("curve", "a", b"2")]

    asyncio.run(run())
