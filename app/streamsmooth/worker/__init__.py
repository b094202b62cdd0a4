"""The Faust app: agents, table, checkpoints and metrics. `open_worker` runs it in the caller's process."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamsmooth.worker.embedding import RunningWorker, open_worker

__all__ = ["RunningWorker", "open_worker"]


def __getattr__(name: str) -> object:
    # Other commands import this package's modules, and have no use for Faust.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from streamsmooth.worker import embedding

    return getattr(embedding, name)
