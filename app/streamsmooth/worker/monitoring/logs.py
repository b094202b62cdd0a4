"""The worker's log, on stderr."""

import logging
import math
import time
from collections.abc import Hashable

log = logging.getLogger("streamsmooth")

_REPEAT_AFTER = 60
"""Seconds. A lasting trouble stays in sight in the log, and does not flood it."""


def start_logging() -> None:
    """Set up logging for a process that is a worker and nothing else."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    log.setLevel(logging.INFO)
    # Faust logs the start of each service under the module of its class.
    for module in ("worker.runtime", "worker.table"):
        log.getChild(module).setLevel(logging.ERROR)
    # aiokafka leaves failed futures behind on each lost connection, and asyncio would report them all.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)


class Reminders:
    """Logs each lasting trouble at once, and then once a minute."""

    def __init__(self) -> None:
        self._said: dict[Hashable, float] = {}

    def say(self, trouble: Hashable, level: int, message: str) -> None:
        now = time.monotonic()
        if now - self._said.get(trouble, -math.inf) >= _REPEAT_AFTER:
            self._said[trouble] = now
            log.log(level, "%s", message)

    def over(self, trouble: Hashable) -> bool:
        """Forget a trouble, and say whether there had been one."""
        return self._said.pop(trouble, None) is not None
