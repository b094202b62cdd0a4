"""Child processes and folders that do not outlive this process, however it ends.

A process that is killed outright cannot tidy up. So each thing to undo gets a small shell of its own that
waits on a pipe from us: a line dismisses it, and the end of the pipe, which the system causes when we die,
sets it to work.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from re import Match, search
from typing import Self

from streamsmooth.errors import StreamsmoothError

_QUOTED_LINES = 12  # of a failed program's output: enough for its error, and less than a screen


class LastWill:
    """A shell script that runs if this process dies before `revoke` is called."""

    def __init__(self, script: str, *arguments: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read -r _ || {{ {script}; }}", "streamsmooth-will", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revoke(self) -> None:
        """Dismiss the shell without running the script."""
        if self._shell.returncode is None:
            self._shell.communicate(b"\n")


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    """A temporary folder that is removed on leaving, or a second after this process is killed."""
    folder = tempfile.TemporaryDirectory(prefix=prefix)
    # The pause lets the children that write there die first.
    will = LastWill('sleep 1; rm -rf -- "$1"', folder.name)
    try:
        yield Path(folder.name)
    finally:
        folder.cleanup()
        will.revoke()


class Child:
    """A running program whose output is appended to `log`. Leaving its `with` block kills it."""

    def __init__(
        self, title: str, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self._title = title
        self._log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            # A session of its own keeps Ctrl-C from it, so that we choose the order of stopping.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=env,
                start_new_session=True,
            )
        self._will = LastWill('kill -s KILL -- "-$1"', str(self.process.pid))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def output(self) -> str:
        """All that the program has printed so far."""
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")

    def check(self) -> None:
        """Raise, with the end of its output, if the program has ended."""
        if (status := self.process.poll()) is not None:
            raise self._failure(f"ended with status {status}")

    def wait_for(self, pattern: str, seconds: float) -> Match[str]:
        """Wait until the program's output matches a regular expression."""
        deadline = time.monotonic() + seconds
        while not (found := search(pattern, self.output())):
            self.check()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {seconds:g} s")
            time.sleep(0.1)
        return found

    def finish(self) -> None:
        """Wait for the program to end, and raise unless it succeeded."""
        with self:
            if self.process.wait():
                self.check()

    def kill(self) -> None:
        """End the program at once, and wait until it is gone."""
        self.process.kill()
        self.process.wait()
        self._will.revoke()

    def _failure(self, what: str) -> StreamsmoothError:
        lines = [line for line in self.output().splitlines() if not line.startswith("\tat ")]
        return StreamsmoothError("\n".join([f"{self._title} {what}", *lines[-_QUOTED_LINES:]]))
