"""`streamsmooth demo`: a local Kafka, a simulated wind farm and its live curves."""

import signal
from contextlib import suppress

from streamsmooth.cli.startup import require_unix
from streamsmooth.errors import SettingsError


def demo(*, seconds: float | None = None) -> None:
    """Run a local Kafka, a simulated wind farm and a worker, and show live curves here and on a page.

    It needs Java 17 or later with Maven, or else Docker. Ctrl-C stops everything and removes its data.

    Parameters
    ----------
    seconds
        Stop this long after the first curves appear.
    """
    require_unix("demo")
    if seconds is not None and not seconds > 0:
        raise SettingsError(f"--seconds: must be a number above 0, got {seconds:g}")
    # Being told to end, or losing the terminal, takes the same way out as Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        from streamsmooth.cli.demo.display import show

        show(seconds or float("inf"))
