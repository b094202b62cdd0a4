import json

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.worker.deployment import eventually, readings, tally


def test_bad_records_become_dead_letters_and_their_neighbours_are_unharmed(app):
    topic = app.source(partitions=1)
    app.configure({"power": {"topic": topic}, "typo": {"topic": topic, "x": "wnid", "y": None}})
    good = readings(6)
    bad = [b'{"turbine": "T0", "wind"', b"\xff\xfe", b'{"turbine": "T0", "wind": 1, "power": "high"}']
    huge = b"x" * 9_000_000
    producer = app.producer(message_max_bytes=10**7, compression_type="zstd")
    for record, value in zip(good, [*bad, huge, None, b'{"turbine": "T0", "wind": null}'], strict=True):
        producer.produce(topic, json.dumps(record))
        producer.produce(topic, value, b"key", headers={"trace": b"7"})
    assert producer.flush(30) == 0

    worker = app.start().ready()
    eventually(app.estimates("power").counts, tally(good))
    reader = app.reader("dead-letters")

    def letters():
        return [each for each in reader.messages() if dict(each.headers())["estimator"] == b"power"]

    eventually(lambda: [int(dict(letter.headers())["offset"]) for letter in letters()], [1, 3, 5, 7])
    *whole, cut = letters()
    assert [(letter.key(), letter.value()) for letter in whole] == [(b"key", value) for value in bad]
    headers = dict(whole[2].headers())
    assert b"high" in headers.pop("message")
    place = {"topic": topic.encode(), "partition": b"0", "offset": b"5", "estimator": b"power"}
    assert headers == {"trace": b"7", **place, "reason": b"not-a-number"}
    assert huge.startswith(cut.value())
    assert int(dict(cut.headers())["cut_from_bytes"]) > len(huge) > len(cut.value())

    eventually(lambda: worker.metric("dead_letters_total", estimator="power"), 4)
    assert worker.metric("records_total", estimator="power", outcome="skipped") == 2
    (error,) = [line for line in worker.log.splitlines() if "ERROR" in line]
    assert "estimators.typo" in error and "'wnid'" in error and "'wind'" in error


def test_a_source_that_is_aborted_in_trimmed_grown_and_at_last_recreated(app):
    topic = app.source(partitions=1)
    app.configure({"power": {"topic": topic}})
    producer = app.producer(transactional_id=app.name)
    producer.init_transactions()
    counted = []
    for seed, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        for record in (records := readings(100, seed=seed)):
            producer.produce(topic, json.dumps(record))
        producer.flush()
        end()
        counted += records if seed % 2 == 0 else []
    worker = app.start().ready()
    estimates = app.estimates("power")
    eventually(estimates.counts, tally(counted))
    assert worker.stop() == 0

    # Four transactions and their markers took offsets 0 to 403.
    app.send(topic, records := readings(100, seed=5))
    (deletion,) = app.admin.delete_records([TopicPartition(topic, 0, 434)]).values()
    deletion.result(30)
    counted += records[30:]
    worker = app.start().ready()
    eventually(estimates.counts, tally(counted))
    assert worker.metric("lost_offsets_total") == 30
    assert f"30 offsets of {topic} partition 0, 404 to 433, were deleted before they were read" in worker.log

    app.admin.create_partitions([NewPartitions(topic, 2)])[topic].result(30)
    eventually(lambda: len(app.admin.list_topics(topic).topics[topic].partitions), 2)
    app.send(topic, records, keyed=False, client_id="sees-both-partitions")
    eventually(estimates.counts, tally(counted + records))

    app.admin.delete_topics([topic])[topic].result(30)
    app.source(partitions=1)
    assert worker.process.wait(10) == 1
    assert f"topic {topic} was deleted" in worker.log
    assert "Traceback" not in worker.log
