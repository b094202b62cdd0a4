"""The first steps of a command that runs until it is told to stop."""

import platform
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from streamsmooth.errors import StreamsmoothError

if TYPE_CHECKING:
    from streamsmooth.settings.service import Settings


def require_unix(command: str) -> None:
    """Refuse to start on Windows, which lacks the signals that stop such a command in good order."""
    if platform.system() == "Windows":
        raise StreamsmoothError(f"{command}: needs Linux or macOS, got Windows; run it in WSL or a container")


def begin(config: Path) -> "Settings":
    """Load the settings, and have SIGTERM end the process with status 0 until it has a handler of its own."""
    # The imports take a moment, in which there is nothing to save.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from streamsmooth.settings.loading import load

    return load(config)
