"""Quix Streams with exactly once. It needs older libraries than ours, and so an environment of its own."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from uv import find_uv_bin

from benchmarks.harness.job import Job, Program
from benchmarks.harness.topics import create
from streamsmooth.demo.lifetime import Child

_PROJECT = Path(__file__).parents[2]
_ENVIRONMENT = _PROJECT / ".tools" / "quix"
_QUIX = "quixstreams==3.28.1"


def _start(job: Job) -> Child:
    python, uv = str(_ENVIRONMENT / "bin" / "python"), find_uv_bin()
    # The same Numba and NumPy, since both environments use one cache of compiled code.
    wanted = [_QUIX, *(f"{name}=={version(name)}" for name in ("numba", "numpy")), "-e", str(_PROJECT)]
    for command in (
        [uv, "venv", "--allow-existing", "--python", sys.executable, str(_ENVIRONMENT)],
        [uv, "pip", "install", "--python", python, *wanted],
    ):
        Child("Installing Quix Streams", command, job.folder / "uv.log").finish()
    for topic in (job.estimates, sums := f"{job.name}.sums"):
        create(job.broker, topic, 1)
    arguments = [job.name, job.broker, job.source, job.estimates, sums, str(job.folder)]
    command = [python, "-m", "benchmarks.peers.quix_app", *arguments, json.dumps(job.workload.settings)]
    return Child("Quix Streams", command, job.folder / "quix.log")


QUIX = Program("Quix Streams", _start)
