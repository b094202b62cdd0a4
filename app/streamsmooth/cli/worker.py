"""`streamsmooth worker`."""

import signal
import sys
from pathlib import Path


def worker(config: Path, /) -> None:
    """Estimate from the source topics. Start more workers to share the load.

    Parameters
    ----------
    config
        The settings file.
    """
    # The imports take a moment, in which there is nothing to save.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from streamsmooth.settings.loading import load

    settings = load(config)
    from streamsmooth.worker.process import run

    run(settings)
