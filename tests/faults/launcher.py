"""Starts wrapped workers in a moment, by forking a process that has imported and compiled everything."""

import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import streamsmooth.worker.process  # noqa: F401 (so that no worker has to import it)
from streamsmooth.cli.worker import worker
from streamsmooth.demo.lifetime import Child
from streamsmooth.settings.loading import load
from streamsmooth.worker.group import ownership
from streamsmooth.worker.service import compile_all
from tests.faults import builds, wrapping


class _Process:
    """As much of a `Popen` as tests use. The launcher is its parent, and leaves its status in a file."""

    def __init__(self, pid, status):
        self.pid, self._status = pid, status

    def poll(self):
        return int(text) if self._status.exists() and (text := self._status.read_text()) else None

    def wait(self, timeout=30):
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            assert time.monotonic() < deadline, f"worker {self.pid} has not ended after {timeout:.0f} s"
            time.sleep(0.02)
        return status

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class _Forked(Child):
    def __init__(self, pid, settings):
        self._title, self._log, self._log_start = "The worker", settings.with_suffix(".log"), 0
        self.process = _Process(pid, settings.with_suffix(".status"))

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Launcher:
    """Its workers end with it, and it ends with this process."""

    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", __spec__.name],
            cwd=Path(__file__).parents[2],
            env={name: value for name, value in os.environ.items() if not name.startswith("STREAMSMOOTH_")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def start(self, settings, traps, build=None):
        settings.with_suffix(".log").touch()
        print(json.dumps([str(settings), str(traps), build]), file=self._process.stdin, flush=True)
        return _Forked(int(self._process.stdout.readline()), settings)


def _serve():
    running = {}

    def reap(*_):
        for pid in [*running]:
            with contextlib.suppress(ChildProcessError):
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    running.pop(pid).write_text(str(os.waitstatus_to_exitcode(ended[1])))

    signal.signal(signal.SIGCHLD, reap)
    try:
        for line in sys.stdin:
            settings, traps, build = json.loads(line)
            compile_all(load(Path(settings)))
            if not (pid := os.fork()):
                _become_worker(Path(settings), Path(traps), build)
            running[pid] = Path(settings).with_suffix(".status")
            reap()
            print(pid, flush=True)
    finally:
        for pid in [*running]:
            os.kill(pid, signal.SIGKILL)


def _become_worker(settings, traps, build):
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with settings.with_suffix(".log").open("ab") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        signal.signal(signal.SIGUSR1, wrapping.show_tasks)
        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # as `main` does
        wrapping.forbid_late_compiling()
        wrapping.lay_traps(traps)
        ownership._MOVED_TOGETHER = 0  # these small shards move as large ones do, one by one
        if build:
            getattr(builds, build)()
        worker(settings)
    except SystemExit as asked:
        os._exit(asked.code)
    finally:
        traceback.print_exc()
        os._exit(70)


if __name__ == "__main__":
    _serve()
