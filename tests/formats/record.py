"""Record what release 0.1.0 stores, and the events that it gives: python -m tests.formats.record

Today's code only starts the broker and the release's processes. All that is recorded comes from the release.
"""

import json
import lzma
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from streamsmooth.demo.broker import Broker
from tests.formats import cases
from tests.formats.recording import RECORDING, alerts_of
from tests.formats.release import MixedDeployment, release_environment
from tests.worker.deployment import eventually

# A model is one stream of given rows, and raises no alerts.
_NOT_FOR_MODELS = ("topic", "stream", "time", "where")
_ON_PLAIN_ARRAYS = ("default", "default_density")
# Rounding the events to this many digits halves their size, and is far below the tests' tolerance.
_DIGITS = 11


def _contents(app, suffix):
    reader = app.reader(suffix)
    eventually(reader.at_end)
    return [[each.offset(), each.key().hex(), each.value().hex()] for each in reader.messages()]


def record_worker(app, settings, records):
    estimators = tomllib.loads(settings)["estimators"]
    app.source(partitions=1)
    app.configure_text(settings, kafka={"partitions": 1}, worker={"snapshot_every": "1h"})
    worker = app.start_release().ready()
    readers = {name: app.estimates(name) for name in estimators}
    sent = Counter()

    def events_after(stage):
        app.send(cases.SOURCE, records[stage])
        sent.update(record["turbine"] for record in records[stage])
        for name, reader in readers.items():
            streams = estimators[name]["where"]["turbine"]
            eventually(reader.counts, {stream: sent[stream] for stream in streams if sent[stream]}, 200)
        return {name: dict(reader.latest()) for name, reader in readers.items()}

    events = {"snapshot": events_after("snapshot")}
    assert worker.stop() == 0
    topics = {suffix: _contents(app, suffix) for suffix in ("manifest", "changelog")}
    # All that follows comes from a worker that has opened the snapshot.
    worker = app.start_release().ready()
    events["routed"] = events_after("routed")
    topics["routed"] = _contents(app, "routed")
    events["later"] = events_after("later")
    assert worker.stop() == 0
    return {"topics": topics, "events": events, "alerts": alerts_of(app, estimators)}


def _model_case(name, estimator, stream, records):
    keywords = {key: given for key, given in estimator.items() if key not in _NOT_FOR_MODELS}
    axes = [estimator["x"]] if isinstance(estimator["x"], str) else estimator["x"]
    if name in _ON_PLAIN_ARRAYS:
        keywords = {}

    def rows(*stages):
        chosen = [record for stage in stages for record in records[stage] if record["turbine"] == stream]
        columns = {field: [record[field] for record in chosen] for field in chosen[0]}
        return {
            "x": {axis: columns[axis] for axis in axes} if keywords else columns[axes[0]],
            "y": columns.get(estimator.get("y")),
            "time": columns["time"] if isinstance(estimator.get("half_life"), str) else None,
        }

    kind = "Regression" if "y" in estimator else "Density"
    return {
        "kind": kind,
        "keywords": keywords,
        "rows": rows("snapshot"),
        "later_rows": rows("routed", "later"),
    }


def record_models(settings, records):
    wanted = {
        f"{name}/{stream}": _model_case(name, estimator, stream, records)
        for name, estimator in tomllib.loads(settings)["estimators"].items()
        if not estimator.keys() & {"anomalies", "drift"}
        for stream in estimator["where"]["turbine"]
        if cases.COUNTS[stream][0]
    }
    command = [sys.executable, "-P", Path(__file__).with_name("record_models.py")]
    made = subprocess.check_output(command, input=json.dumps(wanted).encode(), env=release_environment())
    return json.loads(made)


def main():
    settings = cases.settings_text()
    records = cases.records_by_stage()
    recording = {"settings": settings, "records": records, "models": record_models(settings, records)}
    with (
        Broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        MixedDeployment(broker.address, cases.NAME, Path(folder)) as app,
    ):
        recording |= record_worker(app, settings, records)
    rounded = json.loads(json.dumps(recording), parse_float=lambda text: float(f"{float(text):.{_DIGITS}g}"))
    # In hexadecimal and in one file, the state that a model shares with a worker is compressed to one copy.
    RECORDING.write_bytes(lzma.compress(json.dumps(rounded, separators=(",", ":")).encode(), preset=9))


if __name__ == "__main__":
    main()
