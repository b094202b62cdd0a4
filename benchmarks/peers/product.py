"""`streamsmooth worker`, with its default settings but for the workload's own."""

import json

from benchmarks.job import Job
from benchmarks.workloads import ESTIMATOR
from streamsmooth.demo.lifetime import Child
from streamsmooth.demo.worker_process import start_worker


def start(job: Job) -> Child:
    settings: dict[str, object] = {
        "name": job.name,
        "kafka": {"bootstrap_servers": job.broker},
        "worker": {"port": 0},
        "estimators": {ESTIMATOR: {"topic": job.source, **job.workload.settings}},
    }
    path = job.folder / "settings.toml"
    path.write_text("\n".join(_assignments(settings)))
    return start_worker(path)


def _assignments(table: dict[str, object]) -> list[str]:
    """Nested tables as TOML's dotted keys. JSON spells numbers, text and lists of them as TOML does."""
    lines = []
    for key, value in table.items():
        if isinstance(value, dict):
            lines += [f"{key}.{line}" for line in _assignments(value)]
        else:
            lines.append(f"{key} = {json.dumps(value)}")
    return lines
