"""Faults of the brokers, and of the network that leads to them."""

from functools import partial

from confluent_kafka.admin import AdminClient

from streamsmooth.kafka.topics import Topics
from tests.faults.rig import SESSION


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
    # One that has outlived a broker may wait for ever to reach the group's coordinator.
    rig.admin = AdminClient(rig.client)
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


def reject_writes(suffix, rig):
    """A topic takes nothing for a while. Workers must end within 10 s, saying why."""
    topic = f"{rig.name}.{suffix}"
    workers = [rig.release(worker) for worker in [worker.ready() for worker in rig.running]]
    # A transaction's marker takes 78 bytes. A broker that cannot write one never ends the transaction.
    rig.set_config(topic, {"max.message.bytes": 90})
    rig.until(lambda: any(each.process.poll() is not None for each in workers), "no worker has ended", 10)
    for worker in workers:
        if (status := worker.process.poll()) is None:
            worker.kill()
        else:
            assert status == 1 and "MessageSizeTooLarge" in worker.log and "Traceback" not in worker.log
    rig.set_config(topic, Topics(rig.settings).wanted[topic].required)
    rig.sleep(0.3)
    rig.staff()
