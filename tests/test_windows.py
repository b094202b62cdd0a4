"""The library and `fit` need nothing that Windows lacks. These tests hide what only Unix has."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.manual import ROOT

LIKE_WINDOWS = """
# These choose their Unix half by sys.platform, which cannot be changed under NumPy and Numba.
import asyncio, multiprocessing.util, plotext, psutil, subprocess
import os, platform, signal, sys, warnings

for name in "fcntl termios tty pty resource pwd grp syslog readline uvloop faust mode".split():
    sys.modules[name] = None
UNIX_ONLY = {
    os: "fork register_at_fork getuid geteuid getgid getpgid setsid killpg chown mkfifo nice sysconf "
    "confstr statvfs pread pwrite sendfile posix_fadvise sched_getaffinity getloadavg O_NONBLOCK O_DIRECTORY",
    signal: "SIGHUP SIGKILL SIGPIPE SIGALRM SIGCHLD SIGQUIT SIGUSR1 SIGUSR2 SIGWINCH alarm setitimer",
}
for module, names in UNIX_ONLY.items():
    for name in names.split():
        vars(module).pop(name, None)
platform.system = lambda: "Windows"
platform.libc_ver = lambda: ("", "")
sys.stdout.reconfigure(encoding="cp1252", newline="\\r\\n")
warnings.filterwarnings("error", category=EncodingWarning, module="streamsmooth")
"""
COMMAND = "from streamsmooth.cli.main import main; main()"


def like_windows(program, *arguments, **options):
    line = [sys.executable, "-X", "warn_default_encoding", "-c", LIKE_WINDOWS + program, *arguments]
    return subprocess.run(line, capture_output=True, **options)


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_every_dependency_has_a_wheel_for_windows(python):
    target = ["--python-platform", "windows", "--python-version", python, "--only-binary", ":all:"]
    line = [find_uv_bin(), "pip", "compile", "--python", sys.executable, *target, "pyproject.toml"]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True)
    assert "numba==" in done.stdout, done.stderr


def test_a_model_is_fitted_saved_and_loaded(tmp_path):
    program = """
from streamsmooth import Regression
Regression().fit(range(100), range(0, 300, 3)).save("model")
print(Regression.load("model").predict([7.5]).round(6).tolist())
"""
    done = like_windows(program, cwd=tmp_path)
    assert done.stdout == b"[22.5]\r\n", done.stderr


@pytest.mark.parametrize("output", ["csv", "summary"])
def test_fit_writes_the_bytes_that_it_writes_on_unix(output, tmp_path):
    rows = "site,wind,power\n" + "".join(f"Łódź,{row % 50},{row % 50 * 3 + row % 7}\n" for row in range(500))
    flags = f"fit - --x wind --y power --stream site --plot page.html --format {output}".split()
    options = {"cwd": tmp_path, "input": rows.encode()}
    done = like_windows(COMMAND, *flags, **options)
    assert done.returncode == 0, done.stderr
    assert "Łódź".encode() in done.stdout
    usual = subprocess.run([sys.executable, "-c", COMMAND, *flags], capture_output=True, **options)
    assert done.stdout == usual.stdout


@pytest.mark.parametrize("command", ["worker app.toml", "serve app.toml", "demo"])
def test_commands_that_need_unix_say_so_in_a_line(command):
    done = like_windows(COMMAND, *command.split(), text=True)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith(f"error: {command.split()[0]}: needs Linux or macOS, got Windows")


def test_check_reaches_a_broker_without_faust(broker, name, tmp_path):
    (tmp_path / "app.toml").write_text(
        f'name = "{name}"\nkafka.bootstrap_servers = "{broker.address}"\n'
        f'[estimators.curve]\ntopic = "{name}"\nx = "wind"\n'
    )
    done = like_windows(COMMAND, "check", "app.toml", cwd=tmp_path, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    assert name in done.stdout
