import re

from tests.worker.deployment import eventually, readings, tally

# About 2 MB a stream from its first window on, so that no two shards are small enough to move together.
LARGE = {
    "x": ["wind", "wind_again"],
    "degree": 3,
    "derivatives": 0,
    "window": 2,
    "bandwidth": 1,
    "grid": 32,
    "warmup": 2,
}


def test_large_shards_move_one_by_one_on_a_join_and_on_a_leave(app):
    topic = app.source()
    app.configure({"power": {"topic": topic, **LARGE}}, worker={"max_publish_rate": "1GB"})
    records = [{**each, "wind_again": each["wind"] % 3} for each in readings(1500, streams=100)]
    app.send(topic, records)
    first = app.start().ready()
    estimates = app.estimates("power")
    eventually(estimates.counts, tally(records))

    def shard_counts(worker):
        counts = [
            len(re.findall(r"\d+", each)) for each in re.findall(r"assigned shards \[(.*)]", worker.log)
        ]
        return [*dict.fromkeys(filter(None, counts))]

    second = app.start()
    eventually(lambda: second.log.count("restored"), 2)
    assert shard_counts(second) == [1, 2]
    assert second.ready().stop() == 0
    app.send(topic, records)
    eventually(estimates.counts, tally(records * 2))
    assert shard_counts(first) == [4, 2, 3]
    assert first.log.count("restored") == 2
    assert first.metric("records_total", outcome="replayed") == 0
