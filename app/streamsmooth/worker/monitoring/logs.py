"""The worker's log, on stderr."""

import logging
import math
import time
from collections.abc import Hashable

from aiokafka.errors import InvalidTransactionTimeout

log = logging.getLogger("streamsmooth")

_REPEAT_AFTER = 60


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    log.setLevel(logging.INFO)
    # Faust logs the start of each service under the module of its class.
    log.getChild("worker.runtime").setLevel(logging.ERROR)
    # aiokafka leaves failed futures behind on each lost connection, and asyncio would report them all.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    # It also logs a refused transaction timeout as an error, though a shard just asks for less.
    sender = logging.getLogger("aiokafka.producer.sender")
    sender.addFilter(lambda record: record.args != (InvalidTransactionTimeout,))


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
