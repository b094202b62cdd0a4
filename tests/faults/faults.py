"""Every fault. Each does its damage to a rig under load, and returns once the cause has been removed."""

import asyncio
import signal
import time
from functools import partial

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions, OffsetSpec

from streamsmooth.kafka.resetting import carry_out, plan_reset
from streamsmooth.kafka.topics import Topics
from tests.faults.rig import SESSION, SHARDS

CHECKPOINT_STEPS = [
    *(
        f"{kind} {step}"
        for kind in ("publish", "snapshot")
        for step in ("cut", "half sent", "sent", "committed")
    ),
    "commit requested",
    "trimming",
    "trimmed",
]
OTHER_STEPS = ["half routed", "routed", "folded"]
RESTORE_STEPS = ["assigned", "fenced", "changelog measured", "changelog read", "restored", "replaying"]
_MOST_PARTITIONS = 6


def kill(rig):
    rig.release().kill()
    rig.staff()


def kill_all(rig):
    while rig.running:
        rig.release().kill()
    rig.staff()


def _spring(rig, step, action):
    return rig.spring(step, action, partial(kill_all, rig) if step in RESTORE_STEPS else None)


def kill_at(step, rig):
    assert _spring(rig, step, "kill").process.wait() == -signal.SIGKILL
    rig.staff()


def pause_at(step, rig):
    _resume_when_replaced(rig, _spring(rig, step, "pause"))


def pause(rig):
    worker = rig.release()
    worker.process.send_signal(signal.SIGSTOP)
    _resume_when_replaced(rig, worker)


def pause_through_compaction(rig):
    """A restoring worker sleeps until the records that it set out to read have been compacted away."""
    worker = _spring(rig, "changelog measured", "pause")
    rig.staff()
    _resume_when_replaced(rig, worker, seconds=8)
    rig.stop(rig.running[0])


def _resume_when_replaced(rig, worker, seconds=SESSION):
    if not rig.running:
        rig.start()
    rig.sleep(seconds)
    rig.settle()
    worker.process.send_signal(signal.SIGCONT)
    rig.running.append(worker)
    rig.sleep(0.3)


def join(rig):
    worker = rig.start().ready()
    rig.sleep(rig.draw.uniform(0, 1.5))
    rig.stop(rig.draw.choice([worker, rig.running[0]]))


def leave(rig):
    rig.stop(rig.draw.choice(rig.running))
    rig.sleep(rig.draw.uniform(0, 1))
    rig.staff()


def crowd(rig):
    """More workers than either topic has partitions. The oldest leave, so that spares take over."""
    for worker in [rig.start() for _ in range(max(SHARDS, rig.load.partitions) + 1 - len(rig.running))]:
        worker.ready()
    rig.sleep(1)
    rig.settle()
    rig.stop(*rig.running[:-2])


def kill_broker(rig, seconds=0, *, silently=False):
    """With several brokers, the one that leads a partition of ours; the others must carry on meanwhile."""
    topic = rig.draw.choice(
        [rig.topic, *Topics(rig.settings).wanted, "__consumer_offsets", "__transaction_state"]
    )
    partitions = rig.admin.list_topics(topic, timeout=30).topics[topic].partitions
    node = rig.nodes[rig.draw.choice([*partitions.values()]).leader - 1]
    for worker in rig.running:
        worker.ready()
    if silently:
        node.proxy.deaf = True
        node.proxy.silence()
    node.kill()
    rig.sleep(seconds)
    if len(rig.nodes) > 1:
        rig.settle()
    node.start()
    node.proxy.deaf = False
    rig.until(partial(_in_sync, rig), "the replicas are not in sync")


def long_outage(rig):
    before = {worker: len(worker.ready().log) for worker in rig.running}
    kill_broker(rig, seconds=120)
    rig.settle()
    for worker, length in before.items():
        said = worker.log[length:]
        assert 1 <= said.count("waiting for Kafka") <= 3 and said.count("\n") < 20, said


def _in_sync(rig):
    topics = rig.admin.list_topics(timeout=30).topics.values()
    partitions = [partition for topic in topics for partition in topic.partitions.values()]
    return all(each.leader > 0 and len(each.isrs) == len(each.replicas) for each in partitions)


def _disturb(rig, seconds, then_cut, **conditions):
    proxy = rig.draw.choice(rig.nodes).proxy
    before = {name: getattr(proxy, name) for name in conditions}
    for worker in rig.running:
        worker.ready()  # A broker that cannot be reached at the start is an error, by design.
    vars(proxy).update(conditions)
    if proxy.refusing:
        proxy.cut()
    rig.sleep(seconds)
    vars(proxy).update(before)
    if then_cut:
        proxy.cut()


def cut_connections(rig):
    _disturb(rig, rig.draw.uniform(0, 2 * SESSION), False, refusing=True)


def lose_replies(rig):
    _disturb(rig, rig.draw.uniform(0.3, 2 * SESSION), True, losing_replies=True)


def slow_connections(rig):
    _disturb(rig, 2.5, False, delay=rig.draw.uniform(0.05, 1))


def silence_connections(rig):
    for worker in rig.running:
        worker.ready()
    for node in rig.nodes:
        node.proxy.silence()
    rig.sleep(1)


def abort_input(rig):
    """Aborted transactions among committed ones."""
    load = rig.load
    producer = load.producer(transactional_id=f"input-{rig.name}", client_id=str(time.time()))
    producer.init_transactions(30)
    for committed in (False, True, False, True, False):
        producer.begin_transaction()
        load.send(40, counted=committed, producer=producer, family="X" if committed else "T")
        assert producer.flush(30) == 0
        rig.sleep(0.15)
        (producer.commit_transaction if committed else producer.abort_transaction)(30)


def compact_input(rig):
    """Records that compaction removes before any worker has read them, which leaves gaps in the offsets."""
    load, key = rig.load, f"superseded-{time.time()}"
    rig.stop()
    ends = _ends(rig)
    with load.paused():
        load.send(200, counted=False, key=key)
        for partition in range(load.partitions):
            load.producer().produce(rig.topic, None, key, partition)
    consumer = rig.consumer()

    def compacted():
        rig.sleep(0.3)
        consumer.assign(ends)
        messages = []
        while len({each.partition() for each in messages if each.key() == key.encode()}) < load.partitions:
            messages += consumer.consume(10_000, 0.1)
        consumer.unassign()
        return not any(each.key() == key.encode() and each.value() for each in messages)

    rig.until(compacted, "the broker has not compacted the source")
    rig.staff()


def _ends(rig):
    partitions = [TopicPartition(rig.topic, number) for number in range(rig.load.partitions)]
    ends = rig.admin.list_offsets(dict.fromkeys(partitions, OffsetSpec.latest()))
    return [TopicPartition(rig.topic, each.partition, end.result(30).offset) for each, end in ends.items()]


def trim_input(rig):
    """The source loses its head while no worker runs. Unread records among it must be reported."""
    with rig.load.paused():
        rig.settle()
        rig.stop()
        rig.load.send(100, counted=False)
        rig.load.flush()
        for deletion in rig.admin.delete_records(_ends(rig)).values():
            deletion.result(30)
    rig.staff()
    rig.settle()
    rig.until(lambda: any("were deleted" in worker.log for worker in rig.running), "no loss was reported")


def lose_offsets(rig):
    rig.stop()
    rig.until(lambda: not _members(rig), "the group is not empty")
    rig.admin.delete_consumer_groups([rig.name])[rig.name].result(30)
    rig.staff()


def _members(rig):
    return rig.admin.describe_consumer_groups([rig.name])[rig.name].result(30).members


def add_partition(rig):
    if (count := rig.load.partitions + 1) > _MOST_PARTITIONS:
        return kill(rig)
    rig.admin.create_partitions([NewPartitions(rig.topic, count)])[rig.topic].result(30)
    producer = rig.load.producer()
    rig.until(
        lambda: len(producer.list_topics(rig.topic, timeout=30).topics[rig.topic].partitions) == count,
        "the partition has not appeared",
    )
    rig.load.partitions = count
    return rig.sleep(0.3)


def reject_writes(suffix, rig):
    """A topic takes nothing for a while. Workers must end within 10 s, saying why."""
    topic = f"{rig.name}.{suffix}"
    workers = [rig.release(worker) for worker in [worker.ready() for worker in rig.running]]
    rig.set_config(topic, {"max.message.bytes": 64})
    rig.until(lambda: any(each.process.poll() is not None for each in workers), "no worker has ended", 10)
    for worker in workers:
        if (status := worker.process.poll()) is None:
            worker.kill()
        else:
            assert status == 1 and "MessageSizeTooLarge" in worker.log and "Traceback" not in worker.log
    rig.set_config(topic, Topics(rig.settings).wanted[topic].required)
    rig.sleep(0.3)
    rig.staff()


def recreate_source(rig):
    """The source starts again from offset 0. Workers must end within 10 s, and go on after a `reset`."""
    with rig.load.paused():
        rig.settle()
        workers = [rig.release(worker) for worker in [worker.ready() for worker in rig.running]]
        rig.admin.delete_topics([rig.topic])[rig.topic].result(30)
        rig.until(
            lambda: rig.topic not in rig.admin.list_topics(timeout=30).topics, "the source is still there"
        )
        rig.create_source(rig.load.partitions)
        for worker in workers:
            assert worker.process.wait(10) == 1
            assert f"topic {rig.topic} was deleted" in worker.log and "reset" in worker.log
        rig.sleep(0.3)
        rig.audit.conclude()
        for estimator in rig.settings.estimators:
            asyncio.run(carry_out(rig.settings, asyncio.run(plan_reset(rig.settings, estimator))))
        rig.load.start_over()
        rig.audit.start_over()
    rig.staff()


def _named(*faults):
    return {fault.__name__.replace("_", " "): fault for fault in faults}


KILLS = {f"kill at {step}": partial(kill_at, step) for step in CHECKPOINT_STEPS + OTHER_STEPS + RESTORE_STEPS}
PAUSES = {
    f"pause at {step}": partial(pause_at, step) for step in CHECKPOINT_STEPS + OTHER_STEPS + RESTORE_STEPS
}
REJECTIONS = {
    f"reject writes to {suffix}": partial(reject_writes, suffix)
    for suffix in ("routed", "changelog", "estimates.power")
}
MEMBERSHIP = _named(kill, kill_all, pause, join, leave, crowd)
NETWORK = _named(cut_connections, lose_replies, slow_connections)
INPUT = _named(abort_input, compact_input, trim_input, lose_offsets)
SLOW = _named(kill_broker, add_partition, pause_through_compaction, recreate_source, silence_connections)
LONG = {
    "broker down for two minutes": long_outage,
    "broker lost in silence": partial(kill_broker, silently=True),
}
FAULTS = KILLS | PAUSES | REJECTIONS | MEMBERSHIP | NETWORK | INPUT | SLOW | LONG

_WEIGHTED = [
    (KILLS, 24),
    (PAUSES, 14),
    (REJECTIONS, 4),
    (MEMBERSHIP, 24),
    (NETWORK, 18),
    (INPUT, 12),
    (SLOW, 4),
]


def at_random(draw):
    """The name of a fault that is not a long one."""
    (family,) = draw.choices(*zip(*_WEIGHTED, strict=True))
    return draw.choice([*family])
