"""What is kept of one estimator's topics."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from streamsmooth.kafka.following import Kind
from streamsmooth.web.compression import CompressedEvent

MOST_ALERTS = 10_000
"""The anomalies kept for an estimator, and as many drift events: all that one request can list."""
_HEAD = ("generation", "count", "time", "bandwidth", "notes")


class _Alert(NamedTuple):
    order: tuple[str, int]
    """The observation's time, then its number in its stream."""
    stream: str
    generation: int
    event: bytes


class Store:
    """Each stream's latest estimate, and the newest alerts of all streams."""

    def __init__(self) -> None:
        self.estimates: dict[str, CompressedEvent] = {}
        self._names: list[str] = []
        self._alerts: dict[Kind, list[_Alert]] = {"anomalies": [], "drift": []}
        self._drifting: dict[str, int] = {}
        """The generation in which each unfinished drift started."""

    def add(self, kind: Kind, stream: str, event: bytes | None) -> None:
        """Take a topic's next record."""
        if kind != "estimates":
            # Whatever else was written to the topic is no alert.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                self._add_alert(kind, stream, event or b"")
        elif event is not None:
            if stream not in self.estimates:
                insort(self._names, stream)
            self.estimates[stream] = CompressedEvent.of(event)
        elif stream in self.estimates:
            # Its drift gets no end. One of a later generation may have been read first, and stays.
            if self.summary(stream)["drifting"]:
                del self._drifting[stream]
            del self.estimates[stream]
            del self._names[bisect_left(self._names, stream)]

    def clear(self, kind: Kind) -> None:
        """Forget all that came from one topic."""
        if kind == "estimates":
            self.estimates = {}
            self._names = []
        else:
            self._alerts[kind] = []
        if kind == "drift":
            self._drifting = {}

    def names(self, containing: str, after: str | None) -> Iterator[str]:
        """The streams' names that follow `after` and contain some text in any letter case, in order."""
        start = 0 if after is None else bisect_right(self._names, after)
        wanted = containing.casefold()
        return (name for name in islice(self._names, start, None) if wanted in name.casefold())

    def summary(self, stream: str) -> dict[str, Any]:
        """A stream's facts without its arrays. They are null if its record is no event."""
        head = dict.fromkeys(_HEAD)
        with suppress(ValueError, LookupError, TypeError):
            fields = self.estimates[stream].facts()
            head = {key: fields[key] for key in _HEAD}
        drifting = stream in self._drifting and self._drifting[stream] == head["generation"]
        return {"name": stream, **head, "drifting": drifting}

    def alerts(self, kind: Kind, streams: set[str]) -> Iterator[bytes]:
        """The alerts of some streams or of all, newest first, but for those of an earlier generation."""

        @cache
        def generation(stream: str) -> int:
            return (stream in self.estimates and self.summary(stream)["generation"]) or 0

        for alert in reversed(self._alerts[kind]):
            if (not streams or alert.stream in streams) and alert.generation >= generation(alert.stream):
                yield alert.event

    def _add_alert(self, kind: Kind, stream: str, event: bytes) -> None:
        fields = orjson.loads(event)
        # Without the Z, a whole second sorts before its fractions.
        order = (fields["time"] or "").removesuffix("Z"), int(fields["count"])
        alert = _Alert(order, stream, int(fields["generation"]), event)
        if kind == "drift" and fields["state"] == "started":
            self._drifting[stream] = alert.generation
        elif kind == "drift":
            self._drifting.pop(stream, None)
        kept = self._alerts[kind]
        insort(kept, alert, key=attrgetter("order"))
        del kept[:-MOST_ALERTS]
