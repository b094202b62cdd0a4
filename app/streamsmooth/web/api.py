"""The routes of the query API, and the probes."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import orjson
from aiohttp import web

from streamsmooth.errors import InputError
from streamsmooth.figures.curves import guide, spec
from streamsmooth.figures.lines import COLOURS
from streamsmooth.kafka.following import Kind, Subscription
from streamsmooth.records.events.tables import table_of
from streamsmooth.settings.service import Settings
from streamsmooth.settings.validation import wrong
from streamsmooth.web.query import Query
from streamsmooth.web.replies import Refusal, reply
from streamsmooth.web.store import Store

_SUMMARIES_BETWEEN_YIELDS = 200
"""A long list of streams gives way this often, so that other requests do not wait for all of it."""


class Api:
    """The handlers of the API. They answer from the stores, which the subscription's reader fills."""

    def __init__(self, settings: Settings, subscription: Subscription, stores: dict[str, Store]) -> None:
        self._settings = settings
        self._subscription = subscription
        self._stores = stores
        self._thread = ThreadPoolExecutor(1)

    def routes(self) -> list[web.RouteDef]:
        """Every path of the API and the probes, with its handler."""
        estimator = "/api/estimators/{estimator}"
        return [
            web.get("/healthz", self._health),
            web.get("/readyz", self._readiness),
            web.get("/api/status", self._status),
            web.get("/api/estimators", self._estimators),
            web.get(estimator + "/streams", self._streams),
            web.get(estimator + r"/streams/{stream:[\s\S]+}", self._stream),
            web.get(estimator + "/{kind:anomalies|drift}", self._alerts),
            web.get(estimator + "/figure", self._figure),
        ]

    async def _health(self, request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readiness(self, request: web.Request) -> web.Response:
        """The readiness probe. It holds through an outage of Kafka: old estimates are better than none."""
        unready = self._unready()
        return web.Response(status=503 if unready else 200, text=f"{unready or 'ok'}\n")

    async def _status(self, request: web.Request) -> web.Response:
        following = self._subscription
        facts = {"ready": following.caught_up, "stale": not following.answering}
        return reply({"name": self._settings.name, **facts, "absent_topics": following.absent})

    async def _estimators(self, request: web.Request) -> web.Response:
        self._require_caught_up()
        # From its timestamp, since an old estimate that has only just been read is no sign of life.
        ages = {name: round(max(0, time.time() - at), 1) for name, at in self._subscription.published.items()}
        return reply(
            [
                {
                    "name": name,
                    "kind": "density" if each.y is None else "regression",
                    "streams": len(self._stores[name].estimates),
                    "quiet_seconds": ages.get(name),
                    **{key: getattr(each, key) for key in ("topic", "x", "y", "level")},
                    **{key: bool(getattr(each, key)) for key in ("anomalies", "drift")},
                }
                for name, each in self._settings.estimators.items()
            ]
        )

    async def _streams(self, request: web.Request) -> web.Response:
        store = self._store(request)
        query = Query(request, "q", "limit", "after")
        limit = query.limit()
        streams = []
        names = list(islice(store.names(query.text("q"), query.text("after") or None), limit + 1))
        for count, name in enumerate(names[:limit], 1):
            if name in store.estimates:
                streams.append(store.summary(name))
            if count % _SUMMARIES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
        return reply({"streams": streams, "next": names[limit - 1] if len(names) > limit else None})

    async def _stream(self, request: web.Request) -> web.Response:
        store = self._store(request)
        query = Query(request, "format", "at")
        name = request.match_info["stream"]
        estimator = request.match_info["estimator"]
        rows = query.wants_rows()
        place = query.place(self._settings.estimators[estimator].x)
        if name not in store.estimates:
            raise Refusal(404, f"{estimator} has no stream {name!r}")
        event = store.estimates[name].event()
        if not (rows or place):
            return reply(event)
        return await self._reply_from_thread(lambda events: _reshaped(events[0], place, rows), [event])

    async def _alerts(self, request: web.Request) -> web.Response:
        store = self._store(request)
        query = Query(request, "stream", "limit")
        kind: Kind = "drift" if request.match_info["kind"] == "drift" else "anomalies"
        return reply(b"[%b]" % b",".join(islice(store.alerts(kind, {*query.streams()}), query.limit())))

    async def _figure(self, request: web.Request) -> web.Response:
        """The figure of some streams. Absent ones are left out, so that a link outlives an expired one."""
        store = self._store(request)
        wanted = Query(request, "stream").streams()
        if not 1 <= len(wanted) <= len(COLOURS):
            raise Refusal(400, f"stream: must be given 1 to {len(COLOURS)} times, got {len(wanted)}")
        names = [name for name in wanted if name in store.estimates]
        streams = [
            store.summary(name) | {"colour": f"rgb({colour})"}
            for name, colour in zip(names, COLOURS, strict=False)
        ]
        if not names:
            return reply({"streams": [], "figure": None, "guide": None})
        return await self._reply_from_thread(
            lambda events: {"streams": streams, "figure": spec(events), "guide": guide(events)},
            [store.estimates[name].event() for name in names],
        )

    async def _reply_from_thread(
        self, answer: Callable[[list[Any]], Any], events: Sequence[bytes]
    ) -> web.Response:
        """Parse events and work on them off the event loop, which plain look-ups then need not wait for."""

        def work() -> web.Response:
            try:
                return reply(answer([orjson.loads(event) for event in events]))
            except (InputError, ValueError, LookupError, TypeError, AttributeError) as error:
                raise Refusal(
                    502, f"the topic holds something that is no estimate event: {error!r}"
                ) from None

        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _store(self, request: web.Request) -> Store:
        if (name := request.match_info["estimator"]) not in self._stores:
            raise Refusal(404, f"the estimator {wrong(' or '.join(self._stores), name)}")
        self._require_caught_up()
        return self._stores[name]

    def _require_caught_up(self) -> None:
        """Refuse a request until the topics are read, when a stream that exists might seem absent."""
        if unready := self._unready():
            raise Refusal(503, f"serve is {unready}", {"Retry-After": "1"})

    def _unready(self) -> str | None:
        """Why requests cannot be answered yet, or None if they can."""
        if self._subscription.caught_up:
            return None
        return "still reading the topics" if self._subscription.answering else "waiting for Kafka"


def _reshaped(event: Any, place: list[float] | None, rows: bool) -> Any:
    """An estimate event, cut down to one place if that is given, and as a list of rows if asked."""
    if place:
        from streamsmooth.web.interpolation import event_at

        event = event_at(event, place)
    if not rows:
        return event
    table = table_of(event)
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
