"""`streamsmooth worker`: one worker, run until it is told to stop."""

from pathlib import Path

from streamsmooth.cli.startup import begin, require_unix


def worker(config: Path, /) -> None:
    """Estimate from the source topics. Start more workers to share the load.

    Parameters
    ----------
    config
        The settings file.
    """
    require_unix("worker")
    settings = begin(config)
    from streamsmooth.worker.process import run

    run(settings)
