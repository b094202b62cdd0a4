"""`streamsmooth demo` as a user meets it: in a terminal or a pipe, and ended in every way."""

import os
import re
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import psutil
import pytest

pytestmark = pytest.mark.timeout(600)  # the first worker compiles

COMMAND = [sys.executable, "-m", "streamsmooth", "demo"]
# Opening a terminal makes it the controlling one of a new session, so Ctrl-C and hang-ups are the real thing.
IN_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    """The demo, running in a pseudo-terminal with a temporary folder of its own."""

    def __init__(self, folder):
        self.folder, self.shown, self.family = folder, b"", []
        self.keyboard, device = os.openpty()
        termios.tcsetwinsize(device, (30, 100))
        env = {**os.environ, "TMPDIR": str(folder), "TERM": "xterm-256color"}
        self.process = subprocess.Popen([sys.executable, "-c", IN_TERMINAL, *COMMAND], stdin=device, env=env)
        os.close(device)

    def read(self):
        if select.select([self.keyboard], [], [], 0.1)[0]:
            with suppress(OSError):  # how Linux says that the other end has closed
                self.shown += os.read(self.keyboard, 1 << 16)

    def wait_for(self, text):
        while text.encode() not in self.shown:
            assert self.process.poll() is None, self.shown.decode()
            self.read()
        self.family = psutil.Process(self.process.pid).children(recursive=True)

    def wait_for_end(self):
        while self.process.poll() is None:
            self.read()
        self.read()
        return self.process.returncode

    def worker(self):
        [worker] = [process for process in self.family if "worker" in process.cmdline()]
        return worker

    def leftovers(self, grace=0):
        deadline = time.monotonic() + grace
        while (left := [*filter(alive, self.family), *self.folder.iterdir()]) and time.monotonic() < deadline:
            time.sleep(0.1)
        return left


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.process.kill()
    terminal.process.wait()
    with suppress(OSError):
        os.close(terminal.keyboard)


def test_in_a_pipe_it_prints_the_farms_true_curves_and_ends(tmp_path):
    # The user's own variables must not redirect the demo.
    env = {**os.environ, "TMPDIR": str(tmp_path), "STREAMSMOOTH_ESTIMATORS__POWER_CURVE__Y": "other"}
    done = subprocess.run([*COMMAND, "--seconds", "6"], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    rows = re.findall(r"(T0\d) +([\d,]+) +[\d,]+ to ", done.stdout)
    power = {turbine: float(value.replace(",", "")) for turbine, value in rows}
    # The simulator's medians at 8 m/s over a year. A few days' air is up to 10% denser or thinner.
    truth = {"T01": 1386, "T02": 888, "T03": 590, "T04": 337}
    assert power == pytest.approx(truth, rel=0.15)
    assert re.search(r"^Live page: http://127\.0\.0\.1:\d+$", done.stdout, re.MULTILINE)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_the_last_curves_and_nothing_else(terminal):
    terminal.wait_for("T04")
    assert terminal.worker()
    terminal.wait_for("Try: ")
    with closing(HTTPConnection(re.search(rb"http://(127[\d.:]+)", terminal.shown)[1].decode())) as page:
        page.request("GET", "/")
        assert b"<title>streamsmooth" in page.getresponse().read()
    os.write(terminal.keyboard, b"\x03")
    assert terminal.wait_for_end() == 0
    assert terminal.leftovers() == []
    after_the_live_screen = terminal.shown.rpartition(b"\x1b[?1049l")[2].decode()
    assert "T04" in after_the_live_screen
    assert "Traceback" not in terminal.shown.decode()


def test_sigterm_during_start_up_leaves_nothing(terminal):
    terminal.wait_for("Starting a worker")
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.wait_for_end() == 0
    assert terminal.leftovers() == []


def test_a_closed_terminal_leaves_nothing(terminal):
    terminal.wait_for("T04")
    os.close(terminal.keyboard)
    terminal.keyboard = -1
    terminal.process.wait(20)
    assert terminal.leftovers() == []


def test_even_kill_9_leaves_nothing(terminal):
    terminal.wait_for("T04")
    assert terminal.leftovers()
    terminal.process.kill()
    assert terminal.leftovers(grace=20) == []


def test_a_dead_worker_ends_the_demo_with_its_last_words(terminal):
    terminal.wait_for("T04")
    terminal.worker().kill()
    assert terminal.wait_for_end() == 1
    assert "The worker ended with status -9" in terminal.shown.decode()
    assert terminal.leftovers() == []
