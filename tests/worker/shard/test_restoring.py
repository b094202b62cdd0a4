from streamsmooth.demo.broker import Broker
from tests.worker.deployment import eventually, readings, tally

ONE_SHARD = {"partitions": 1, "session_timeout": "1500ms"}


def test_a_replay_admits_the_streams_that_were_published_whatever_max_streams_has_become(app):
    topic = app.source(partitions=1)
    # Each worker is killed, and leaves its blocks to be replayed under the next one's limit.
    lives = [
        (2, "ABC", {"A": 1, "B": 1}),
        (3, "AB", {"A": 2, "B": 2}),
        (3, "ABCD", {"A": 3, "B": 3, "C": 1}),
        (1, "ABCD", {"A": 4, "B": 4, "C": 2}),
    ]
    for most, streams, counts in lives:
        estimator = {"topic": topic, "max_streams": most}
        app.configure({"power": estimator}, kafka=ONE_SHARD, worker={"snapshot_every": "1h"})
        worker = app.start().ready()
        app.send(topic, [{"turbine": stream, "wind": 1, "power": 1} for stream in streams])
        eventually(app.estimates("power").counts, counts)
        worker.kill()


def test_a_restore_behind_an_open_transaction_is_reported_and_then_goes_on(app, tmp_path, monkeypatch):
    topic, records = app.source(partitions=1), readings(100)
    app.configure({"power": {"topic": topic}}, kafka=ONE_SHARD)
    assert app.start().ready().stop() == 0
    other = app.producer(transactional_id=f"other-{app.name}", transaction_timeout_ms=300_000)
    other.init_transactions(30)
    other.begin_transaction()
    other.produce(f"{app.name}.changelog", None, b"key")
    assert other.flush(30) == 0
    app.send(topic, records)
    impatient = "from streamsmooth.worker.monitoring import stalls; stalls.STUCK_AFTER = 1"
    (tmp_path / "sitecustomize.py").write_text(impatient)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    worker = app.start()
    worker.child.wait_for(r"stalled: .*the restore of shard 0 has been stuck at offset", 60)
    status, body = worker.get("/healthz")
    assert status == 503 and f"of {app.name}.changelog" in body
    assert worker.metric("stalled") == 1
    eventually(lambda: worker.metric("lag", topic=f"{app.name}.routed") > 0)
    other.abort_transaction(30)
    eventually(app.estimates("power").counts, tally(records))
    eventually(lambda: worker.get("/healthz")[0], 200)
    assert worker.metric("stalled") == 0


def test_a_broker_that_allows_only_short_transactions_is_asked_for_less(deploy):
    with Broker({"transaction.max.timeout.ms": 150_000}) as broker, deploy(broker) as app:
        topic = app.source(partitions=1)
        app.configure({"power": {"topic": topic}}, kafka=ONE_SHARD)
        app.send(topic, records := readings(100))
        worker = app.start().ready()
        eventually(app.estimates("power").counts, tally(records))
        assert "transaction.max.timeout.ms leaves a checkpoint 120 s" in worker.log
        assert "ERROR" not in worker.log
