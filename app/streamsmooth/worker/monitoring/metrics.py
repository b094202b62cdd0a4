"""Every metric, in one list. docs/metrics.md describes them. No label holds a stream's name."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
)

OUTCOMES = ("folded", "skipped", "dead", "refused", "repeated", "replayed", "outdated")

# Histogram buckets in seconds: for folding one block, and for work that waits on Kafka.
_QUICK = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_SLOW = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 60, 300, 1800)


class Metrics:
    """One worker's registry."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        count = self._counter
        gauge = self._gauge
        timer = self._histogram

        self.update = timer("update_duration", "Time to fold one routed block.", _QUICK, "estimator")
        self.latency = timer(
            "publish_latency",
            "From a batch's oldest record to the commit of its estimates.",
            _SLOW,
            "estimator",
        )
        self.checkpoint = timer(
            "checkpoint_duration", "From a checkpoint's cut to its commit.", _SLOW, "kind"
        )
        self.restore = timer("restore_duration", "Time to fence a shard and load its snapshot.", _SLOW)

        self.messages = count("messages", "Source messages read.", "topic")
        self.records = count("records", "Records by what became of them.", "estimator", "outcome")
        self.skipped = count("skipped_records", "Records skipped, by reason.", "estimator", "reason")
        self.unjudged = count("unjudged_records", "Records folded with nothing to judge by.", "estimator")
        self.dead = count("dead_letters", "Dead letters, by reason.", "estimator", "reason")
        self.lost = count("lost_offsets", "Source offsets deleted before they were read.", "topic")
        self.estimates = count("estimates", "Estimate events committed.", "estimator")
        self.anomalies = count("anomalies", "Anomaly events committed.", "estimator")
        self.drifts = count("drift_events", "Drift events committed.", "estimator", "state")
        self.expired = count("expired_streams", "Streams whose expiry was committed.", "estimator")
        self.dropped = count("dropped_shards", "Shards dropped after fencing or a failed checkpoint.")
        self.rebalances = count("rebalances", "Assignments received from the consumer group.")

        self.lag = gauge("lag", "Offsets not yet read, in this worker's partitions.", "topic", "partition")
        self.streams = gauge("streams", "Streams in this worker's shards.", "estimator")
        self.set_aside = gauge("set_aside_streams", "Streams whose arithmetic has failed.", "estimator")
        self.state = gauge("state_bytes", "Memory of the sums in this worker's shards.", "estimator")
        self.ceiling = gauge("memory_ceiling_bytes", "worker.max_memory, or its default.")
        self.needed = gauge("memory_needed_bytes", "What the worker has in use, and what shards wait for.")
        self.shards = gauge("shards", "Shards that this worker has restored.")
        self.pages = gauge("table_rows", "Changelog records that hold the snapshots of those shards.")
        self.backlog = gauge("routed_backlog_bytes", "Bytes routed by this worker and not yet folded.")
        self.interval = gauge("publish_interval_seconds", "publish_every, as load has stretched it.")
        self.broker_up = gauge("broker_up", "1 if Kafka answered the last poll.")
        self.stalled = gauge("stalled", "1 while /healthz fails.")

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"streamsmooth_{name}", text, labels, registry=self.registry)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"streamsmooth_{name}", text, labels, registry=self.registry)

    def _histogram(self, name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(
            f"streamsmooth_{name}_seconds", text, labels, registry=self.registry, buckets=buckets
        )

    def of(self, estimator: str) -> "EstimatorMetrics":
        return EstimatorMetrics(self, estimator)


class EstimatorMetrics:
    """One estimator's series, looked up once. They exist from the start, so that rates start at 0."""

    def __init__(self, metrics: Metrics, estimator: str) -> None:
        self.update = metrics.update.labels(estimator)
        self.latency = metrics.latency.labels(estimator)
        self.estimates = metrics.estimates.labels(estimator)
        self.anomalies = metrics.anomalies.labels(estimator)
        self.drifts = {state: metrics.drifts.labels(estimator, state) for state in ("started", "ended")}
        self.unjudged = metrics.unjudged.labels(estimator)
        self.expired = metrics.expired.labels(estimator)
        self.records = {outcome: metrics.records.labels(estimator, outcome) for outcome in OUTCOMES}
