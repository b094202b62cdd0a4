"""TLS and SASL, under librdkafka's names. A setting that would go unused is an error.

No file is read here, so `streamsmooth topics` works where the certificates are not mounted.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, SecretStr, model_validator

from streamsmooth.settings.validation import Conflict, Section, require


def _secret(given: Any) -> Any:
    text = given.get_secret_value() if isinstance(given, SecretStr) else given
    if not isinstance(text, str) or not text:
        raise ValueError("must be text in quotes, and not empty")
    if any(mark in text for mark in "\0\r\n"):
        raise ValueError("must be one line, with no line break at its end")
    return text


def _path(given: Any) -> Any:
    # What arrived is not repeated: it may be the key or the password itself.
    if (
        not isinstance(given, str | Path)
        or not given
        or not str(given).isprintable()
        or "-----" in str(given)
    ):
        raise ValueError("must be the path of a file, and not its contents")
    return given


def _is_line(given: Any) -> bool:
    return isinstance(given, str) and given != "" and given.isprintable()


Secret = Annotated[SecretStr | None, BeforeValidator(_secret)]
Location = Annotated[Path | None, BeforeValidator(_path)]
_CAPITALS = BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given)


class Security(Section):
    """How every connection to the brokers is encrypted and authenticated."""

    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _CAPITALS] = (
        "PLAINTEXT"
    )
    """That of the brokers' listener."""
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", None], _CAPITALS] = None
    """Required with SASL."""
    sasl_username: Annotated[str | None, require("one line of text", _is_line)] = None
    """Required with SASL."""
    sasl_password: Secret = None
    """Required with SASL, unless it comes from a file."""
    sasl_password_file: Location = None
    """A file that holds the password."""
    ssl_ca_location: Location = None
    """The authorities to trust, in place of the system's: a PEM file, or a folder made by openssl rehash."""
    ssl_certificate_location: Location = None
    """This client's certificate in PEM, followed by any intermediate ones."""
    ssl_key_location: Location = None
    """That certificate's private key in PEM, unless it is in the same file."""
    ssl_key_password: Secret = None
    """The key's password, if it is encrypted."""
    ssl_key_password_file: Location = None
    """A file that holds the key's password."""
    ssl_endpoint_identification_algorithm: Literal["https", "none"] = "https"
    """With none, a trusted certificate is accepted whatever host it names."""

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @model_validator(mode="after")
    def _everything_given_is_used(self) -> Self:
        protocol = self.security_protocol
        for key in (key for key in Security.model_fields if key in self.model_fields_set):
            if key.startswith("sasl_") and not self.uses_sasl:
                raise Conflict(key, f"needs security_protocol SASL_SSL or SASL_PLAINTEXT, got {protocol}")
            if key.startswith("ssl_") and not self.uses_tls:
                raise Conflict(key, f"needs security_protocol SSL or SASL_SSL, got {protocol}")
            if key.startswith("ssl_key_") and not self.ssl_certificate_location:
                raise Conflict(key, "needs ssl_certificate_location")
            if key.endswith("_file") and (twin := key.removesuffix("_file")) in self.model_fields_set:
                raise Conflict(key, f"cannot be given together with {twin}")
        return self

    @model_validator(mode="after")
    def _sasl_is_complete(self) -> Self:
        if self.uses_sasl:
            need = f"is required with security_protocol {self.security_protocol}"
            if not self.sasl_mechanism:
                raise Conflict("sasl_mechanism", f"{need}: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
            if not self.sasl_username:
                raise Conflict("sasl_username", need)
            if not (self.sasl_password or self.sasl_password_file):
                raise Conflict("sasl_password", f"{need}, unless sasl_password_file is given")
        return self
