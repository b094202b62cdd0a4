"""Refusing, at the start, settings whose events or checkpoints Kafka could not take."""

from streamsmooth.engine.engine import Engine
from streamsmooth.errors import SettingsError
from streamsmooth.kafka.topics import Topics
from streamsmooth.records.events import most_event_bytes
from streamsmooth.settings.service import Settings
from streamsmooth.worker.state import streams_in_a_shard

MOST_CHECKPOINT_BYTES = 60 * 10**9
"""What a transaction's ten minutes can carry at 100 MB a second."""


def check_limits(settings: Settings) -> None:
    sizes = {}
    for name, estimator in settings.estimators.items():
        engine = Engine(name, estimator)
        event = most_event_bytes(estimator, engine.most_targets)
        if event > Topics.most_record_bytes:
            raise SettingsError(
                f"estimators.{name}: an event must fit in {Topics.most_record_bytes:,} bytes, and one of "
                f"{engine.most_targets:,} targets may take {event:,}. Use a smaller grid or fewer derivatives"
            )
        sizes[name] = streams_in_a_shard(estimator, settings.kafka.partitions) * (
            event + engine.most_stream_bytes
        )
    if (total := sum(sizes.values())) > MOST_CHECKPOINT_BYTES:
        name = max(sizes, key=sizes.__getitem__)
        streams = settings.estimators[name].max_streams
        fitting = streams * MOST_CHECKPOINT_BYTES // total
        raise SettingsError(
            f"estimators.{name}.max_streams: must be at most about {fitting:,} "
            f"with this grid and degree, got {streams:,}. A shard's checkpoint could take "
            f"{total / 1e9:.0f} GB, and must fit in {MOST_CHECKPOINT_BYTES / 1e9:.0f} GB"
        )
