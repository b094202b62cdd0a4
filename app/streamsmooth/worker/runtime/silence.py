"""Giving up on a broker that has gone silent, as one does when its host dies or a firewall forgets it.

aiokafka waits 40 s on each connection in turn, and keeps one whose metadata request has timed out.
Here a question that any broker answers at once tells for all of the worker's connections to it.
Closing one is always safe: whatever it carried is sent again.
"""

import asyncio
import time
import weakref
from typing import Any, ClassVar

from aiokafka.conn import CloseReason

from streamsmooth.kafka.client.internals import OwnClientId, OwnConnection

# A live broker answers in milliseconds. Connecting takes several round trips, with TLS and SASL.
_ANSWER_SECONDS = 5
_CONNECT_SECONDS = 10
# A host that was silent gets less time, but not for ever: it may have come back slow.
_SUSPECT_CONNECT_SECONDS = 1
_SUSPECT_FOR = 30
# Metadata, FindCoordinator, Heartbeat and ApiVersions. Upkeep and the group ask the first and third often.
_ANSWERED_AT_ONCE = {3, 10, 12, 18}


class _Connection(OwnConnection):
    _all: ClassVar[weakref.WeakSet["_Connection"]] = weakref.WeakSet()
    _suspect_until: ClassVar[dict[tuple[str, int], float]] = {}

    async def connect(self) -> Any:
        # A client opens one connection at a time, and a new one tries every bootstrap server in turn.
        # So a dead host would keep each of them from the live ones.
        began = time.monotonic()
        suspect = began < self._suspect_until.get((self.host, self.port), began)
        self._all.add(self)
        try:
            async with asyncio.timeout(_SUSPECT_CONNECT_SECONDS if suspect else _CONNECT_SECONDS):
                streams = await super().connect()
        except TimeoutError:
            if not suspect:
                self._give_up(began)
            raise
        self._suspect_until.pop((self.host, self.port), None)
        return streams

    def send(self, request: Any, expect_response: bool = True) -> Any:
        # A broker answers in order, so a request behind another may have to wait.
        first = not self._requests
        response = super().send(request, expect_response)
        if first and request.API_KEY in _ANSWERED_AT_ONCE:
            deadline = self._loop.call_later(_ANSWER_SECONDS, self._give_up, time.monotonic())
            self._requests[-1][-1].add_done_callback(lambda _: deadline.cancel())
        return response

    def _give_up(self, asked: float) -> None:
        self._suspect_until[self.host, self.port] = time.monotonic() + _SUSPECT_FOR
        # The silence may have begun a moment after the question, with other answers still getting through.
        since = (asked + time.monotonic()) / 2
        for other in [*self._all]:
            if (other.host, other.port) == (self.host, self.port) and other._last_action <= since:
                other.close(CloseReason.CONNECTION_TIMEOUT)


def notice_silence() -> None:
    """Apply this to every connection that streamsmooth's own clients open from now on."""
    OwnClientId.connection_class = _Connection
