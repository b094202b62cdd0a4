import asyncio
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from aiohttp import test_utils, web

from streamsmooth.settings.loading import load
from streamsmooth.settings.service import Serve
from streamsmooth.web.access import guard
from streamsmooth.web.replies import finish_reply
from tests.web.served import Served, settings_file

TOKEN = "s3cret-of-the-test"


def run(settings):
    command = [sys.executable, "-m", "streamsmooth", "serve", settings]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]:80")),
        *(
            (host, 403)
            for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test", "localhost:1@a.test", "")
        ),
    ],
)
def test_on_loopback_only_its_own_names_are_answered(stocked, host, status):
    assert [stocked.ask(path, Host=host).status for path in ("/", "/api/estimators")] == [status] * 2


def test_nothing_but_reading_is_allowed(stocked):
    refusal, head = (stocked.ask("/api/estimators/curve/streams/T01", each) for each in ("DELETE", "HEAD"))
    assert (refusal.status, refusal.headers["Allow"]) == (405, "GET, HEAD")
    assert (head.status, head.body) == (200, b"")


@pytest.mark.parametrize("path", ["/", "/api/estimators", "/static/../api.py"])
def test_every_answer_forbids_foreign_and_inline_scripts(stocked, path):
    answer = stocked.ask(path)
    assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]
    assert answer.status == (404 if ".." in path else 200)


def test_a_token_guards_all_the_data_and_is_never_printed(cluster, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    with Served(settings_file(cluster, tmp_path, serve='token_file = "token"')) as served:
        for wrong in ("", "Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN):
            assert served.ask("/api/estimators", Authorization=wrong).status == 401
        for path in ("/api/status", "/%61pi/estimators", "/static/../api/estimators/curve/streams"):
            assert served.ask(path).status == 401
        assert served.ask("/api/estimators", Authorization=f"bearer {TOKEN}").status == 200
        assert [served.ask(path).status for path in ("/", "/healthz", "/readyz")] == [200] * 3
        with socket.create_connection(("127.0.0.1", urlsplit(served.address).port)) as client:
            client.sendall(f"GET / HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\0\r\n\r\n".encode())
            assert b" 400 " in client.recv(100)
        assert TOKEN not in served.child.output()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('host = "0.0.0.0"', "serve.token: is required to listen on 0.0.0.0"),
        (f'token = "{TOKEN} é"', "serve.token: must be printable ASCII"),
        (f'token_file = "{TOKEN}"', "serve.token_file: cannot read the file"),
        (f'token = "{TOKEN}"\ntoken_file = "a"', "serve.token_file: cannot be given together with token"),
        (f'[[worker]]\ntoken = "{TOKEN}"', "worker: must be a table"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused(cluster, tmp_path, keys, message):
    status, said = run(settings_file(cluster, tmp_path, serve=keys))
    assert (status, message in said, TOKEN in said) == (2, True, False), said


def test_a_port_in_use_is_named(cluster, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setenv("STREAMSMOOTH_SERVE__PORT", str(port))
        status, said = run(settings_file(cluster, tmp_path))
    assert status == 1
    assert f"serve.port: cannot listen on 127.0.0.1:{port}: Address already in use" in said


def test_a_field_that_is_named_token_is_no_secret(cluster, tmp_path):
    settings = load(settings_file(cluster, tmp_path, 'where = { token = "BTC" }'))
    assert "BTC" in repr(settings.estimators["curve"].where)


def test_off_loopback_any_host_is_answered_but_only_with_the_token():
    async def statuses():
        app = web.Application(middlewares=[finish_reply, guard(Serve(host="0.0.0.0", token=TOKEN))])
        # The guard goes by the settings, so the test itself can stay on loopback.
        async with test_utils.TestClient(test_utils.TestServer(app), headers={"Host": "a.test"}) as client:
            sent = ({}, {"Authorization": f"Bearer {TOKEN}"})
            return [(await client.get("/api/nothing", headers=headers)).status for headers in sent]

    assert asyncio.run(statuses()) == [401, 404]
