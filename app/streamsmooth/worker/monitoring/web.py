"""The three routes that a worker answers."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from streamsmooth.worker.monitoring.metrics import Metrics

Probe = Callable[[], str | None]
"""Returns what is wrong, if anything is."""


def _answer(probe: Probe) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def answer(request: web.Request) -> web.Response:
        trouble = probe()
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")

    return answer


def routes(metrics: Metrics, *, health: Probe, readiness: Probe) -> web.AppRunner:
    """The worker's HTTP server, not yet listening."""

    async def scrape(request: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(metrics.registry), headers=headers)

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/healthz", _answer(health))
    app.router.add_get("/readyz", _answer(readiness))
    return web.AppRunner(app, access_log=None)
