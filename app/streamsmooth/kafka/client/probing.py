"""Finding out why a broker cannot be used, which aiokafka's errors leave out."""

import asyncio
import os
import ssl
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.admin import SaslHandShakeRequest
from aiokafka.protocol.metadata import MetadataRequest

from streamsmooth.kafka.client.credentials import security_options
from streamsmooth.settings.security import Security

_SECONDS = 2
"""For each step of a probe. A user is waiting for the error, and a live broker needs milliseconds."""
_FAILURES = (OSError, errors.KafkaError)
# OpenSSL's X509_V_ERR codes.
_WRONG_HOST = (62, 64)
_OUT_OF_DATE = (9, 10)


class Finding(NamedTuple):
    """What is wrong with one broker."""

    text: str
    lasting: bool = False
    """Whether the broker and the settings disagree, so that waiting will not help."""


async def probe(security: Security, host: str, port: int) -> Finding | None:
    """Connect as the settings say, and tell what goes wrong, if anything."""
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _SECONDS)
    except TimeoutError:
        return Finding("no answer")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        return Finding((cause or "no connection").lower())
    writer.close()
    try:
        await _ask(host, port, MetadataRequest([]), security_options(security))
    except TimeoutError:
        pass
    except _FAILURES as error:
        if cause := _refusal(security, error.__cause__ or error) or await _mismatch(security, host, port):
            return Finding(cause, lasting=True)
    else:
        return None
    kind = security.security_protocol.replace("PLAINTEXT", "plaintext")
    hint = ", or wants another client certificate" if security.uses_tls else ""
    return Finding(f"the port is open, but does not answer as a {kind} Kafka listener{hint}")


def _refusal(security: Security, error: BaseException) -> str | None:
    """The cause, where one side has said that it does not accept the other."""
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _WRONG_HOST:
            return "the broker's certificate is for another host name"
        if error.verify_code in _OUT_OF_DATE:
            return f"the broker's {error.verify_message}"
        return f"the broker's certificate is not trusted ({error.verify_message}); see kafka.ssl_ca_location"
    if _is_about_our_certificate(error):
        if security.ssl_certificate_location:
            return "the broker does not accept the client certificate in kafka.ssl_certificate_location"
        return "the broker requires a client certificate; set kafka.ssl_certificate_location"
    if isinstance(error, errors.SaslAuthenticationFailed):
        return (
            f"the broker refused the password of {security.sasl_username} under {security.sasl_mechanism}; "
            "see kafka.sasl_username and kafka.sasl_password"
        )
    return None


def _is_about_our_certificate(error: BaseException) -> bool:
    reason = (error.reason or "") if isinstance(error, ssl.SSLError) else ""
    return "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason)


async def _mismatch(security: Security, host: str, port: int) -> str | None:
    """Ask the listener what it speaks, in the clear and through TLS. No password or user name is sent."""
    ours = security.security_protocol
    for transport, context in (("PLAINTEXT", None), ("SSL", _probing_context(security))):
        request = SaslHandShakeRequest(security.sasl_mechanism or "PLAIN")
        try:
            answer = await _ask(host, port, request, {"security_protocol": transport, "ssl_context": context})
        except _FAILURES as error:
            if not security.uses_tls and _is_about_our_certificate(error.__cause__ or error):
                return (
                    f"the listener speaks TLS with client certificates, but kafka.security_protocol is {ours}"
                )
            continue
        has_sasl = answer.error_code != errors.IllegalSaslStateError.errno
        theirs = f"SASL_{transport}" if has_sasl else transport
        if theirs != ours:
            return f"the listener speaks {theirs}, but kafka.security_protocol is {ours}"
        if answer.error_code == errors.UnsupportedSaslMechanismError.errno:
            offered = ", ".join(map(ascii, sorted(answer.enabled_mechanisms)))
            return f"the listener offers {offered}, but kafka.sasl_mechanism is {security.sasl_mechanism}"
    return None


def _probing_context(security: Security) -> Any:
    if security.uses_tls:
        return security_options(security)["ssl_context"]
    # With no authority to go by, this one is only for learning that the listener speaks TLS.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


async def _ask(host: str, port: int, request: Any, options: dict[str, Any]) -> Any:
    connection = await create_conn(
        host, port, client_id="streamsmooth", request_timeout_ms=_SECONDS * 1000, **options
    )
    try:
        return await connection.send(request)
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(connection.close(), _SECONDS)
