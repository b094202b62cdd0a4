"""A worker from start to stop: the order in which its parts come up, and how they are joined."""

import asyncio
import gc

from aiokafka import TopicPartition

from streamsmooth.engine.engine import compile_for
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.manifest.preparing import prepare
from streamsmooth.kafka.topics import Topics
from streamsmooth.records.decoder import Decoder
from streamsmooth.records.routed.blocks import compile_blocks
from streamsmooth.records.wire.batch_writing import BatchWriter
from streamsmooth.settings.service import Settings
from streamsmooth.settings.units import seconds
from streamsmooth.worker.agents import build_app
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.compute_thread import compute
from streamsmooth.worker.group.ownership import Ownership
from streamsmooth.worker.group.partition_task import Holding
from streamsmooth.worker.ingest.backlog import Backlog
from streamsmooth.worker.ingest.expiry import Expiry
from streamsmooth.worker.ingest.router import Router
from streamsmooth.worker.ingest.source import Ingesting, Source
from streamsmooth.worker.monitoring import web
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.runtime.clients import new_client
from streamsmooth.worker.runtime.fetch_loop import Lane
from streamsmooth.worker.runtime.group import Group
from streamsmooth.worker.shard.limits import check_limits
from streamsmooth.worker.shard.pacing import Pace
from streamsmooth.worker.shard.shard import Estimating, Shard
from streamsmooth.worker.tasks import Tasks
from streamsmooth.worker.upkeep import Upkeep

_SAVING = 11
_LEAVING = 2
_ADMIN_PATIENCE = 3
_LONGEST_LINGER = 0.1


def compile_all(settings: Settings) -> dict[str, Decoder]:
    """Compile or load all the machine code that a worker needs, and return each source's decoder."""
    estimators = settings.estimators
    decoders = {}
    for topic in settings.sources:
        decoders[topic] = Decoder({name: each for name, each in estimators.items() if each.topic == topic})
        decoders[topic].compile(avro=bool(settings.kafka.schema_registry_url))
    for estimator in estimators.values():
        compile_for(estimator)
    compile_blocks()
    BatchWriter().written((-1, -1, -1), transactional=False)
    return decoders


class Service:
    """Its connections last as long as the process, which ends without closing them."""

    def __init__(self, settings: Settings, tasks: Tasks) -> None:
        self._settings, self._tasks = settings, tasks
        self._metrics = Metrics()
        self._phase: str | None = "starting"
        self._group: Group | None = None
        self._ownership: Ownership | None = None
        self._upkeep: Upkeep | None = None

    async def run(self) -> None:
        """Ends only by raising, or by being cancelled."""
        settings = self._settings
        await web.listen(settings.worker, self._metrics, health=self._unhealthy, readiness=self._unready)
        await compute(check_limits, settings)
        manifest = await prepare(settings)
        async with Admin(settings.kafka) as admin:
            own_ids = {
                topic: each.id for topic, each in (await admin.existing(Topics(settings).wanted)).items()
            }
        decoders = await self._compile()
        admin = await Admin(settings.kafka, patience=_ADMIN_PATIENCE).__aenter__()
        await self._work(Cluster(settings, manifest, admin, own_ids), decoders)

    async def save(self) -> None:
        """Finish the batches in hand, and checkpoint every shard with a snapshot."""
        self._phase = "stopping"
        if self._ownership:
            await self._ownership.stop(_SAVING)

    async def leave(self) -> None:
        """Tell the group, so that it need not wait for this worker's session to run out."""
        if self._group:
            await asyncio.wait([asyncio.create_task(self._group.leave())], timeout=_LEAVING)

    async def _compile(self) -> dict[str, Decoder]:
        """Numba holds the GIL while it compiles, so all of that is done before the first heartbeat."""
        return await compute(compile_all, self._settings)

    async def _work(self, cluster: Cluster, decoders: dict[str, Decoder]) -> None:
        settings, tasks, metrics, topics = self._settings, self._tasks, self._metrics, cluster.topics
        app, table = build_app(settings)
        subscription = await app.subscription()
        # The group's leader narrows its client's metadata to the subscription, so it has its own.
        fetching = new_client(cluster.options, [*subscription, topics.changelog])
        attending = new_client(cluster.options, subscription)
        for client in (fetching, attending):
            await cluster.patiently("answer", client.bootstrap)
            await client.force_metadata_update()
        backlog = Backlog(cluster.manifest.shards)
        router = Router(cluster, decoders, backlog, metrics)
        await router.start()
        group = self._group = Group(attending, settings, cluster.manifest.digest)
        linger = min(settings.worker.publish_every / 5, _LONGEST_LINGER)
        sources = Lane(fetching, tasks, app.deliver, linger=linger, gate=backlog.room)
        shards = Lane(fetching, tasks, app.deliver, linger=linger / 4)
        ingesting = Ingesting(cluster, sources, router, metrics)
        estimating = Estimating(cluster, fetching, shards, table, Pace(settings.worker), backlog, metrics)

        def take(partition: TopicPartition) -> Holding:
            return (
                Shard(partition, estimating)
                if partition.topic == topics.routed
                else Source(partition, ingesting)
            )

        ownership = self._ownership = Ownership(cluster, app, group, tasks, metrics, take)
        self._upkeep = Upkeep(estimating, group, ownership)
        self._upkeep.show()
        self._upkeep.start(tasks)
        for name, estimator in settings.estimators.items():
            if estimator.expire_after:
                tasks.spawn(Expiry(name, seconds(estimator.expire_after), cluster, router, table).run())
        self._phase = None
        gc.freeze()  # Numba and Faust have made a million objects, which every full collection would walk
        await group.attend(subscription, ownership)

    def _unhealthy(self) -> str | None:
        return self._upkeep.stall() if self._upkeep else None

    def _unready(self) -> str | None:
        if self._phase or not (self._group and self._ownership and self._upkeep):
            return self._phase
        if not self._upkeep.broker_up:
            return "waiting for Kafka"
        if not self._group.joined:
            return "joining the group"
        return f"restoring {self._ownership.waiting} partitions" if self._ownership.waiting else None
