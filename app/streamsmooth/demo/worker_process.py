"""A worker in a process of its own, started as a user would start it."""

import os
import sys
from pathlib import Path

from streamsmooth.demo.lifetime import Child


def start_worker(settings: Path) -> Child:
    """Run `streamsmooth worker` on this file alone. Its log is written beside the file."""
    # The user's own STREAMSMOOTH_ variables would win over the file, and might name a real cluster.
    env = {name: value for name, value in os.environ.items() if not name.startswith("STREAMSMOOTH_")}
    # -P: a numpy.py or streamsmooth/ in the user's folder must not be imported.
    command = [sys.executable, "-P", "-m", "streamsmooth", "worker", str(settings)]
    return Child("The worker", command, settings.with_suffix(".log"), env)
