"""The three routes that a worker answers."""

import os
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from streamsmooth.errors import StreamsmoothError
from streamsmooth.settings.service import Worker
from streamsmooth.worker.logs import log
from streamsmooth.worker.metrics import Metrics

Probe = Callable[[], str | None]
"""Returns what is wrong, if anything is."""


def _answer(probe: Probe) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def answer(request: web.Request) -> web.Response:
        trouble = probe()
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")

    return answer


async def listen(settings: Worker, metrics: Metrics, *, health: Probe, readiness: Probe) -> None:
    """Start serving, for as long as the process lives."""

    async def scrape(request: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(metrics.registry), headers=headers)

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/healthz", _answer(health))
    app.router.add_get("/readyz", _answer(readiness))
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
        raise StreamsmoothError(
            f"worker.port: cannot listen on {settings.host}:{settings.port}: {cause}. "
            "Each worker on a host needs its own port; STREAMSMOOTH_WORKER__PORT=0 picks a free one"
        ) from None
    host, port, *_ = runner.addresses[0]
    log.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
