"""`serve` in a process of its own."""

from pathlib import Path

from streamsmooth.demo.launching import launch
from streamsmooth.demo.lifetime import Child

_START_SECONDS = 60  # long enough for its imports on a busy machine


def start_serve(settings: Path) -> Child:
    """Start `serve`, with its log beside the settings file."""
    return launch("serve", "serve", settings, settings.with_suffix(".serve.log"))


def address_of(serve: Child) -> str:
    """Wait until `serve` listens, and return its URL."""
    return serve.wait_for(r"listening on (http://\S+)\n", _START_SECONDS)[1]
