"""A worker in a process of its own."""

from pathlib import Path

from streamsmooth.demo.launching import launch
from streamsmooth.demo.lifetime import Child


def start_worker(settings: Path) -> Child:
    """Start a worker, with its log beside the settings file."""
    return launch("The worker", "worker", settings, settings.with_suffix(".log"))
