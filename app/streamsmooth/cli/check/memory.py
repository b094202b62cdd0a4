"""What the streams that `check` has seen will need of the workers' memory."""

from collections.abc import Iterator, Mapping

from streamsmooth.engine.engine import Engine
from streamsmooth.settings.service import Settings
from streamsmooth.settings.units import size_text
from streamsmooth.worker.shard.memory import memory_ceiling, ordering_bytes

_USUAL_OVERHEAD = 400 * 10**6
"""Of a worker with no state. A worker measures its own, but `check` has not loaded the same code."""


def memory_needs(settings: Settings, seen: Mapping[str, int]) -> Iterator[str]:
    """Lines for the report, given how many streams of each estimator were seen."""
    total = 0
    for name, streams in seen.items():
        estimator = settings.estimators[name]
        each = Engine(name, estimator).most_growth
        total += each * min(streams, estimator.max_streams)
        yield (
            f"note: estimators.{name}: a stream will need {size_text(each)} once it is warmed up: "
            f"{size_text(each * streams)} for the {streams:,} seen, "
            f"and {size_text(each * estimator.max_streams)} at max_streams"
        )
    if not total:
        return
    total += _USUAL_OVERHEAD + ordering_bytes(settings)
    ceiling = memory_ceiling(settings)
    need = f"one worker will need about {size_text(total)} for the streams seen"
    allowed = f"worker.max_memory is {size_text(ceiling)}{'' if settings.worker.max_memory else ' here'}"
    if total <= ceiling:
        yield f"ok: {need}, and {allowed}"
    else:
        yield f"note: {need}, but {allowed}. Raise it, run more workers or use a smaller grid"
