"""What an operator may do to the app's own topics without harm."""

from confluent_kafka.admin import NewPartitions

from tests.worker.deployment import eventually, readings, tally


def test_partitions_added_under_a_worker_are_let_be_then_and_after_a_restart(app):
    topic, records = app.source(), readings(300)
    app.configure({"power": {"topic": topic}}, kafka={"partitions": 2})
    worker, estimates = app.start().ready(), app.estimates("power")
    app.send(topic, records[:100])
    eventually(estimates.counts, tally(records[:100]))
    suffixes = ("routed", "changelog", "manifest", "dead-letters", "estimates.power")
    wider = [NewPartitions(f"{app.name}.{suffix}", 5) for suffix in suffixes]
    for widening in app.admin.create_partitions(wider).values():
        widening.result(30)
    app.send(topic, records[100:200])
    eventually(estimates.counts, tally(records[:200]))
    assert worker.stop() == 0
    worker = app.start().ready()
    app.send(topic, records[200:])
    eventually(estimates.counts, tally(records))
    assert "assigned shards [0, 1] and" in worker.log


def test_an_estimates_topic_deleted_between_two_runs_gets_every_curve_again(app):
    topic, records = app.source(), readings(200)
    app.configure({"power": {"topic": topic}}, kafka={"partitions": 2})
    app.send(topic, records)
    worker = app.start().ready()
    eventually(app.estimates("power").counts, tally(records))
    assert worker.stop() == 0
    deleted = f"{app.name}.estimates.power"
    app.admin.delete_topics([deleted])[deleted].result(30)
    eventually(lambda: deleted in app.admin.list_topics(timeout=30).topics, False)
    app.start().ready()
    eventually(app.estimates("power").counts, tally(records))
