"""The product works when it is installed away from the checkout, with none of the development tools."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient, NewTopic
from uv import find_uv_bin

from streamsmooth.demo.lifetime import Child
from streamsmooth.demo.pipeline import ESTIMATOR

pytestmark = pytest.mark.timeout(900)  # a fresh install compiles everything

CHECKOUT = Path(__file__).parents[1]
UV = [find_uv_bin(), "--no-python-downloads"]
ROWS = 1000


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """Install into a new environment, with the locked versions of whatever it asks for."""
    locked = folder / "locked.txt"
    run(*UV, "export", "--frozen", "--no-hashes", "--no-emit-project", "--output-file", locked, cwd=CHECKOUT)
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--python", "env", "--constraints", locked, requirement, cwd=folder)
    return folder / "env"


def package_in(environment):
    [package] = environment.glob("lib/*/site-packages/streamsmooth")
    return package


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clone of a commit of the working tree, made without touching the checkout's own repository."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", "bare.git", cwd=folder)
    git = ["git", f"--git-dir={folder / 'bare.git'}", f"--work-tree={CHECKOUT}"]
    run(*git, "add", "--all", cwd=CHECKOUT)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--message", "The working tree")
    run("git", "clone", "bare.git", "clone", cwd=folder)
    return folder / "clone"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory, clone):
    folder = tmp_path_factory.mktemp("wheel")
    run(*UV, "build", "--out-dir", folder, clone)  # by way of the source distribution
    [wheel] = folder.glob("*.whl")
    return install(wheel, folder)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory, clone, from_wheel):
    """Once its source is shown to be the same, it is given the code that the wheel's install compiled."""
    environment = install(f"git+{clone.as_uri()}", tmp_path_factory.mktemp("git"))
    theirs, ours = package_in(from_wheel), package_in(environment)
    for source in theirs.rglob("*.py"):
        twin = ours / source.relative_to(theirs)
        assert twin.read_bytes() == source.read_bytes()
        # Numba trusts its cache only for a source file of the same age.
        os.utime(twin, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
    for code in theirs.rglob("*.nb[ic]"):
        twin = ours / code.relative_to(theirs)
        twin.parent.mkdir(exist_ok=True)
        shutil.copy(code, twin)
    return environment


@pytest.fixture(scope="module", params=["from_wheel", "from_git"])
def streamsmooth(request):
    return str(request.getfixturevalue(request.param) / "bin" / "streamsmooth")


@pytest.fixture
def line(tmp_path, monkeypatch):
    """A file in which power is 3 times wind plus 1, in a folder that is now the current one."""
    monkeypatch.chdir(tmp_path)
    winds = [row * 7 % 200 / 10 for row in range(ROWS)]
    Path("line.csv").write_text("turbine,wind,power\n" + "".join(f"T1,{x},{3 * x + 1:.1f}\n" for x in winds))
    return "line.csv"


def assert_is_the_line(event):
    known = [
        pair for pair in zip(event["points"]["wind"], event["value"], strict=True) if pair[1] is not None
    ]
    assert len(known) > 10
    # A local linear fit reproduces a line but for rounding.
    assert [value for _, value in known] == pytest.approx([3 * wind + 1 for wind, _ in known], abs=1e-6)


def test_fit_runs(streamsmooth, line):
    event = json.loads(run(streamsmooth, "fit", line, "--x", "wind", "--y", "power", "--format", "json"))
    assert event["count"] == ROWS
    assert_is_the_line(event)


def test_worker_runs(streamsmooth, line, broker, name):
    client = {"bootstrap.servers": broker.address}
    admin = AdminClient(client)
    admin.create_topics([NewTopic(name, 1, 1)])[name].result()
    Path("app.toml").write_text(
        f'name = "{name}"\nkafka.bootstrap_servers = "{broker.address}"\nworker.port = 0\n'
        + ESTIMATOR.replace("scada", name)
    )
    run(streamsmooth, "send", "app.toml", line)
    reading = {"group.id": f"{name}-reader", "auto.offset.reset": "earliest", "log_level": 0}
    with (
        Child("The worker", [streamsmooth, "worker", "app.toml"], Path("worker.log")) as worker,
        closing(Consumer({**client, **reading, "topic.metadata.refresh.interval.ms": 500})) as consumer,
    ):
        consumer.subscribe([f"{name}.estimates.power_curve"])
        event = {"count": 0}
        while event["count"] < ROWS:
            worker.check()
            if (message := consumer.poll(0.2)) is not None and not message.error():
                event = json.loads(message.value())
    assert event["count"] == ROWS
    assert_is_the_line(event)


def test_demo_runs(streamsmooth, tmp_path):
    shown = run(streamsmooth, "demo", "--seconds", "1", cwd=tmp_path)
    assert all(turbine in shown for turbine in ("T01", "T02", "T03", "T04"))
