"""Release 0.1.0's own code, exported from git, and an app whose workers can run it."""

import functools
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from streamsmooth.demo.lifetime import Child
from tests.worker.deployment import Deployment, Worker

COMMIT = "3efb224"
_PROJECT = Path(__file__).parents[2]
# Numba keeps its machine code beside the source, so only the first run from this folder compiles.
_EXPORT = _PROJECT / ".tools" / "releases" / COMMIT


def _export():
    archive = subprocess.run(["git", "-C", _PROJECT, "archive", COMMIT, "app"], capture_output=True)
    if archive.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(
            f"needs commit {COMMIT}, release 0.1.0, in git's history (try git fetch --unshallow): "
            f"{archive.stderr.decode().strip()}"
        )
    _EXPORT.mkdir(parents=True, exist_ok=True)
    # It is moved into place whole, so that an interrupted export is never taken for the release.
    with tempfile.TemporaryDirectory(dir=_EXPORT) as draft:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 added it.
            files.extractall(draft)
        Path(draft, "app").rename(_EXPORT / "app")


@functools.cache
def release_environment():
    """The variables under which `python -P` imports the release, and not today's code."""
    if not (_EXPORT / "app").exists():
        _export()
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("STREAMSMOOTH_", "NUMBA_"))
    }
    environment = inherited | {"PYTHONPATH": str(_EXPORT / "app")}
    locate = "import importlib.util; print(importlib.util.find_spec('streamsmooth').origin)"
    origin = subprocess.check_output([sys.executable, "-P", "-c", locate], env=environment, text=True)
    assert Path(origin.strip()).is_relative_to(_EXPORT), f"the release is hidden by {origin}"
    return environment


class MixedDeployment(Deployment):
    """An app that can start workers of the release as well as today's."""

    def configure_text(self, estimators, **sections):
        """Like `configure`, with the estimators' sections given as TOML."""
        self.configure({}, **sections)
        self._settings += f"\n{estimators}"

    def start_release(self):
        settings = self.settings_file()
        command = [sys.executable, "-P", "-m", "streamsmooth", "worker", str(settings)]
        child = Child("The 0.1.0 worker", command, settings.with_suffix(".log"), release_environment())
        self.workers.append(Worker(self.enter_context(child)))
        return self.workers[-1]
