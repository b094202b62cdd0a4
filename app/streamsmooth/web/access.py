"""Who may ask: on loopback only those who name it, and with a token only those who know it."""

import hmac
import re
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from streamsmooth.errors import SettingsError
from streamsmooth.kafka.client.credentials import password_of
from streamsmooth.settings.service import Serve
from streamsmooth.settings.validation import wrong
from streamsmooth.web.replies import Refusal

_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::[0-9]*)?")
_PUBLIC = re.compile(r"/(|healthz|readyz|static/[\w.-]+)")
"""The paths that need no token: probes, and the page's files, which must load for it to ask for one."""


def guard(settings: Serve) -> Middleware:
    """The check of every request. Raises a `SettingsError` if the settings would leave the data open."""
    token = _token(settings)
    local = _is_loopback(settings.host)
    if not (token or local):
        raise SettingsError(
            f"serve.token: is required to listen on {settings.host}, which is not a loopback address. "
            "Set STREAMSMOOTH_SERVE__TOKEN or serve.token_file"
        )

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any web site can point a name of its own at 127.0.0.1, and then read the answers.
        host = _HOST.fullmatch(request.host)
        if local and not (host and _is_loopback(host[1] or host[2])):
            raise Refusal(403, f"Host: {wrong('localhost or a loopback address', request.host)}")
        if request.method not in ("GET", "HEAD"):
            raise Refusal(405, f"the method {wrong('GET or HEAD', request.method)}", {"Allow": "GET, HEAD"})
        if token and not _PUBLIC.fullmatch(request.path) and not _presents(request, token):
            need = "Authorization: must be Bearer and the token of [serve]"
            raise Refusal(401, need, {"WWW-Authenticate": "Bearer"})
        return await handler(request)

    return check


def _token(settings: Serve) -> str | None:
    token = password_of(settings, "token", "serve")
    if token and not re.fullmatch("[!-~]+", token):
        raise SettingsError("serve.token: must be printable ASCII with no spaces, to fit in a header")
    return token


def _presents(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and given.isascii() and hmac.compare_digest(given.strip(), token)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"
