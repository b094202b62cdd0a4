import asyncio
import logging
import shutil
import subprocess

import pytest

from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.client.connection import Unavailable
from streamsmooth.settings.service import Kafka
from tests.security.secured import PASSWORD

WRONG = {"sasl_password_file": None, "sasl_password": "wrong-s3cr3t"}
CLEAR = {"security_protocol": "PLAINTEXT", "ssl_ca_location": None}
TLS = {"security_protocol": "SSL", "ssl_ca_location": "ca.pem"}
PLAIN = {"mechanism": "PLAIN", "user": "plain"}


def connect(keys):
    async def ask():
        async with Admin(Kafka.checked(keys)) as admin:
            return await admin.operations(["anything"])

    return list(asyncio.run(ask()))


@pytest.mark.parametrize(
    ("listener", "keys"),
    [
        ("TLS", {}),
        ("MUTUAL", {"ssl_certificate_location": "both.pem"}),
        ("MUTUAL", {"ssl_certificate_location": "client.pem", "ssl_key_location": "client.key"}),
        ("MISNAMED", {"ssl_endpoint_identification_algorithm": "none"}),
        ("SASLTLS", PLAIN | {"sasl_password_file": None, "sasl_password": PASSWORD}),
        ("SASLTLS", {"mechanism": "scram-sha-256", "user": "scram", "security_protocol": "sasl_ssl"}),
        ("SASLCLEAR", PLAIN),
    ],
)
def test_right_settings_connect_and_log_no_secret(secured, caplog, listener, keys):
    caplog.set_level(logging.DEBUG)
    assert connect(secured.keys(listener, **keys)) == ["anything"]
    assert "s3cr3t" not in caplog.text


def test_the_system_s_authorities_are_trusted_unless_others_are_given(secured, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(secured.files / "ca.pem"))
    assert connect(secured.keys("TLS", ssl_ca_location=None))
    with pytest.raises(StreamsmoothError, match="not trusted"):
        connect(secured.keys("TLS", ssl_ca_location="other-ca.pem"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_authorities_may_be_a_folder(secured, tmp_path):
    shutil.copy(secured.files / "ca.pem", tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    assert connect(secured.keys("TLS", ssl_ca_location=tmp_path))


@pytest.mark.parametrize(
    ("listener", "keys", "cause"),
    [
        ("SASLTLS", PLAIN | WRONG, "refused the password of plain under PLAIN"),
        ("SASLTLS", {"mechanism": "SCRAM-SHA-512", "user": "scram"} | WRONG, "refused the password of scram"),
        ("SASLCLEAR", {"mechanism": "SCRAM-SHA-256", "user": "nobody"}, "refused the password of nobody"),
        (
            "SASLCLEAR",
            {"mechanism": "SCRAM-SHA-512", "user": "scram"},
            "offers 'PLAIN', 'SCRAM-SHA-256', but",
        ),
        ("TLS", {"ssl_ca_location": None}, "certificate is not trusted"),
        ("SASLTLS", PLAIN | {"ssl_ca_location": "other-ca.pem"}, "certificate is not trusted"),
        ("MISNAMED", {}, "certificate is for another host name"),
        (
            "MISNAMED",
            {"ssl_endpoint_identification_algorithm": "none", "ssl_ca_location": "other-ca.pem"},
            "certificate is not trusted",
        ),
        ("EXPIRED", {}, "certificate has expired"),
        ("MUTUAL", {}, "requires a client certificate"),
        ("MUTUAL", {"ssl_certificate_location": "stranger.pem"}, "does not accept the client certificate"),
        ("TLS", CLEAR, "speaks SSL, but kafka.security_protocol is PLAINTEXT"),
        ("MUTUAL", CLEAR, "speaks TLS with client certificates, but"),
        ("SASLTLS", CLEAR, "speaks SASL_SSL, but"),
        ("SASLTLS", TLS, "speaks SASL_SSL, but kafka.security_protocol is SSL"),
        ("SASLTLS", PLAIN | CLEAR | {"security_protocol": "SASL_PLAINTEXT"}, "speaks SASL_SSL, but"),
        ("SASLCLEAR", CLEAR, "speaks SASL_PLAINTEXT, but"),
        ("SASLCLEAR", PLAIN | TLS | {"security_protocol": "SASL_SSL"}, "speaks SASL_PLAINTEXT, but"),
        ("PLAINTEXT", TLS, "speaks PLAINTEXT, but kafka.security_protocol is SSL"),
        ("PLAINTEXT", PLAIN | {"security_protocol": "SASL_PLAINTEXT"}, "speaks PLAINTEXT, but"),
        ("TLS", PLAIN | {"security_protocol": "SASL_SSL"}, "speaks SSL, but"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_waited_out(secured, listener, keys, cause):
    with pytest.raises(StreamsmoothError, match=f"at {secured.addresses[listener]}: .*{cause}") as refusal:
        connect(secured.keys(listener, **keys))
    assert not isinstance(refusal.value, Unavailable)
    assert "s3cr3t" not in str(refusal.value)


def test_the_advertised_host_name_is_verified_too(secured):
    with pytest.raises(StreamsmoothError, match=r"at localhost:\d+: .*certificate is for another host name"):
        connect(secured.keys("MISADVERTISED"))
