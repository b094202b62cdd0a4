"""Refusing, at the start, settings whose events or checkpoints Kafka could not take."""

import math

from streamsmooth.engine.engine import Engine
from streamsmooth.errors import SettingsError
from streamsmooth.kafka.topics import Topics
from streamsmooth.records.events.encoding import most_event_bytes
from streamsmooth.settings.service import Settings

MOST_CHECKPOINT_BYTES = 60 * 10**9
"""What a transaction's ten minutes can carry at 100 MB a second."""


def streams_in_a_shard(name: str, settings: Settings) -> int:
    """A shard's share of `max_streams`. The default gives way to what a checkpoint can carry."""
    estimator = settings.estimators[name]
    shards = settings.kafka.partitions
    engine = Engine(name, estimator)
    event = most_event_bytes(estimator, engine.most_targets)
    if event > Topics.most_record_bytes:
        raise SettingsError(
            f"estimators.{name}: an event must fit in {Topics.most_record_bytes:,} bytes, and one of "
            f"{engine.most_targets:,} targets may take {event:,}. "
            "Use a smaller grid or fewer derivatives or quantiles"
        )
    share = math.ceil(estimator.max_streams / shards)
    fitting = MOST_CHECKPOINT_BYTES // (event + engine.most_stream_bytes)
    if share > fitting and "max_streams" in estimator.model_fields_set:
        raise SettingsError(
            f"estimators.{name}.max_streams: must be at most {fitting * shards:,} with this grid and degree, "
            f"got {estimator.max_streams:,}. A checkpoint holds {MOST_CHECKPOINT_BYTES / 1e9:.0f} GB"
        )
    return min(share, fitting)


def check_limits(settings: Settings) -> None:
    for name in settings.estimators:
        streams_in_a_shard(name, settings)
