"""Record what a worker stores, for later releases to open: python -m tests.worker.make_fixture

Run it once for each new state format. The fixture of a released format is never made again.
"""

import base64
import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path

from streamsmooth.demo.broker import Broker
from streamsmooth.engine.storage.snapshots import FORMAT
from tests.worker.deployment import Deployment, eventually, readings

FOLDER = Path(__file__).with_name("fixtures")
NAME = "stored"
ESTIMATORS = {"power": {"grid": 16}, "wind": {"grid": 16, "y": None}}
# A stream settles at 500 observations. One does so before the snapshot, one after it, and one never.
IN_THE_SNAPSHOT = {"settled": 1230, "settling": 470, "young": 20}
IN_ROUTED_BLOCKS = {"settled": 90, "settling": 60, "young": 5, "new": 3}
STILL_TO_COME = {"settled": 40, "settling": 10, "young": 5, "new": 3}


def configure(app, topic, estimators):
    tables = {name: {"topic": topic, **keys} for name, keys in estimators.items()}
    app.configure(tables, kafka={"partitions": 1}, worker={"snapshot_every": "1h"})


def _records(counts):
    return [
        record | {"turbine": stream}
        for stream, count in counts.items()
        for record in readings(count, seed=count)
    ]


def _contents(app, suffix):
    reader = app.reader(suffix)
    eventually(reader.at_end)
    return [
        [each.offset(), *(base64.b64encode(part).decode() for part in (each.key(), each.value()))]
        for each in reader.messages()
    ]


def record(app):
    topic, sent = app.source(partitions=1), Counter()
    configure(app, topic, ESTIMATORS)
    worker = app.start().ready()
    readers = {name: app.estimates(name) for name in ESTIMATORS}

    def events_after(counts):
        app.send(topic, _records(counts))
        sent.update(counts)
        for reader in readers.values():
            eventually(reader.counts, sent)
        return {name: dict(reader.latest()) for name, reader in readers.items()}

    events_after(IN_THE_SNAPSHOT)
    assert worker.stop() == 0
    fixture = {"estimators": ESTIMATORS, **{name: _contents(app, name) for name in ("manifest", "changelog")}}
    app.start().ready()
    fixture["events"] = events_after(IN_ROUTED_BLOCKS)
    fixture |= {"routed": _contents(app, "routed"), "source_end": sent.total()}
    return fixture | {"later_records": _records(STILL_TO_COME), "later_events": events_after(STILL_TO_COME)}


if __name__ == "__main__":
    with (
        Broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        Deployment(broker.address, NAME, Path(folder)) as app,
    ):
        made = json.dumps(record(app)).encode()
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"format-{FORMAT.version}.json.gz").write_bytes(gzip.compress(made, mtime=0))
