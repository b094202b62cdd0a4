"""Schemas by id, from a registry that speaks Confluent's REST protocol.

Only the registry's own word that it has no such schema condemns a message. Any other failure, a
proxy's 404 included, may pass, and is raised for the caller to try again.
"""

import asyncio
import json
import ssl
from base64 import b64encode
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

import aiohttp

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.credentials import password_of, trusting
from streamsmooth.records.avro.schema import Schema, Schemas, registered_schema
from streamsmooth.records.select.verdicts import Unreadable
from streamsmooth.settings.registry import Registry

# Both are far beyond any real schema, and bound what a faulty registry can make a worker hold.
MOST_REPLY_BYTES = 16 * 2**20
MOST_REFERENCES = 1000
_NO_SUCH = (40401, 40402, 40403)  # Subject, version, schema.
_ACCEPT = "application/vnd.schemaregistry.v1+json, application/json"
# A registry answers from memory, so one that takes longer is down.
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_AT_ONCE = 16
"""Requests in flight, so that a batch with thousands of ids does not flood the registry."""
_REPLICATION_SECONDS = 1
"""How long a new id is given to reach every replica of the registry."""
_MOST_UNKNOWN = 100_000
"""Bounds the memory for ids that the registry lacks: garbage can name billions."""


class RegistryUnavailable(StreamsmoothError):
    """The registry gave no answer about a schema. Asking again later may work."""


class _Unusable(Exception):
    """The registry has answered, and there is no schema to be had."""


class SchemaRegistry:
    """A client of the schema registry. An id's schema never changes, so each is fetched once."""

    def __init__(self, settings: Registry) -> None:
        self._url = settings.schema_registry_url
        self._headers = {"Accept": _ACCEPT}
        if password := password_of(settings, "schema_registry_password"):
            pair = f"{settings.schema_registry_username}:{password}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        self._tls = trusting("schema_registry_ca_location", settings.schema_registry_ca_location)
        self._known: dict[int, Schema | Unreadable] = {}
        self._unknown: set[int] = set()
        self._turn = asyncio.Lock()
        self.failing = False
        """Whether the last question went unanswered."""

    async def schemas(self, ids: Collection[int]) -> Schemas:
        """Each id's schema, or why its messages cannot be read. Raises `RegistryUnavailable`."""
        absent: dict[int, Unreadable] = {}
        if any(number not in self._known for number in ids):
            async with self._turn:
                absent = await self._learn(ids)
                if not absent.keys() <= self._unknown:
                    # A registry's replica may be a moment behind the one that gave out the id.
                    await asyncio.sleep(_REPLICATION_SECONDS)
                    absent = await self._learn(ids)
                    self._unknown = {*absent, *(self._unknown if len(self._unknown) < _MOST_UNKNOWN else ())}
        return {number: absent.get(number) or self._known[number] for number in ids}

    async def greet(self) -> None:
        """Raise `RegistryUnavailable` unless a registry answers, and accepts the credentials."""
        await self._learn([0])

    async def _learn(self, ids: Collection[int]) -> dict[int, Unreadable]:
        """Fetch what is not known yet, and return what the registry does not have."""
        wanted = [number for number in ids if number not in self._known]
        absent = {}
        connector = aiohttp.TCPConnector(ssl=self._tls)
        async with aiohttp.ClientSession(
            connector=connector, headers=self._headers, timeout=_TIMEOUT
        ) as http:
            for first in range(0, len(wanted), _AT_ONCE):
                some = wanted[first : first + _AT_ONCE]
                found = await asyncio.gather(*(self._fetch(http, n) for n in some), return_exceptions=True)
                for number, schema in zip(some, found, strict=True):
                    if isinstance(schema, _Unusable):
                        absent[number] = Unreadable("unknown-schema", f"schema id {number}: {schema}")
                    elif isinstance(schema, BaseException):
                        self.failing = True
                        raise schema
                    else:
                        self._known[number] = schema
        self.failing = False
        return absent

    async def _fetch(self, http: aiohttp.ClientSession, number: int) -> Schema | Unreadable:
        reply = await self._get(http, f"/schemas/ids/{number}")
        kind = reply.get("schemaType") or "AVRO"
        texts = list[str]()
        if kind == "AVRO":
            await self._follow(http, reply, set(), texts)
        return await asyncio.to_thread(registered_schema, number, kind, texts)

    async def _follow(
        self, http: aiohttp.ClientSession, reply: Any, seen: set[str], texts: list[str]
    ) -> None:
        """List a schema's text after those that it refers to, each once."""
        for reference in reply.get("references") or ():
            subject, version = (quote(str(reference[key]), safe="") for key in ("subject", "version"))
            path = f"/subjects/{subject}/versions/{version}?deleted=true"
            if path not in seen:
                seen.add(path)
                if len(seen) > MOST_REFERENCES:
                    raise _Unusable(f"must refer to at most {MOST_REFERENCES:,} others")
                # A task of its own, so that a long chain does not deepen the stack.
                await asyncio.create_task(self._follow(http, await self._get(http, path), seen, texts))
        texts.append(reply["schema"])

    async def _get(self, http: aiohttp.ClientSession, path: str) -> Any:
        try:
            async with http.get(f"{self._url}{path}", allow_redirects=False) as response:
                status = response.status
                body = bytearray()
                while len(body) <= MOST_REPLY_BYTES and (piece := await response.content.readany()):
                    body += piece
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._unavailable(_cause(error)) from None
        reply = _parsed(body)
        if status == 200 and _is_schema(reply):
            return reply
        if status == 404 and reply.get("error_code") in _NO_SUCH:
            raise _Unusable(f"the registry has nothing at {path.partition('?')[0]}")
        if status in (401, 403):
            raise self._unavailable(f"refuses access ({status}): see schema_registry_username and _password")
        if 300 <= status < 400:
            raise self._unavailable(f"redirects ({status}), which is never followed: give the final URL")
        raise self._unavailable(f"answers {path} with status {status}, and not with a schema")

    def _unavailable(self, cause: str) -> RegistryUnavailable:
        return RegistryUnavailable(f"kafka.schema_registry_url: {self._url} {cause}")


def _parsed(body: bytearray) -> dict[str, Any]:
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}


def _is_schema(reply: dict[str, Any]) -> bool:
    references = reply.get("references") or []
    return (
        isinstance(reply.get("schema"), str)
        and isinstance(references, list)
        and all(isinstance(each, dict) and {"subject", "version"} <= each.keys() for each in references)
    )


def _cause(error: Exception) -> str:
    """In our own words: aiohttp's errors can quote the request's headers."""
    if isinstance(refusal := getattr(error, "certificate_error", None), ssl.SSLCertVerificationError):
        return f"is not trusted ({refusal.verify_message}): see schema_registry_ca_location"
    if isinstance(error, TimeoutError):
        return f"does not answer within {_TIMEOUT.total:g} s"
    return f"cannot be reached ({type(error).__name__})"
