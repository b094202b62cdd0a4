"""State that an earlier release stored must open whole. `make_fixture.py` recorded it."""

import base64
import gzip
import json
import struct
import uuid
import zlib

import pytest
from confluent_kafka import TopicCollection
from confluent_kafka.admin import NewTopic

from streamsmooth.engine.storage.snapshots import FORMAT
from streamsmooth.kafka.topics import Topics
from streamsmooth.settings.loading import load
from tests.worker.deployment import Deployment, eventually
from tests.worker.make_fixture import FOLDER, NAME, configure


def with_todays_topic_ids(app, sealed):
    """Kafka chooses a topic's id, so this is the one thing that cannot be put back as it was."""
    manifest = json.loads(sealed[12:])
    for topic, answer in app.admin.describe_topics(TopicCollection([*manifest["topic_ids"]])).items():
        known = answer.result(30).topic_id
        halves = struct.pack(">qq", known.get_most_significant_bits(), known.get_least_significant_bits())
        manifest["topic_ids"][topic] = str(uuid.UUID(bytes=halves))
    payload = json.dumps(manifest).encode()
    return sealed[:8] + struct.pack("<I", zlib.crc32(payload)) + payload


def put_back(app, fixture):
    wanted = Topics(load(app.settings_file())).wanted.values()
    app.admin.create_topics([NewTopic(each.name, 1, config=each.required) for each in wanted])
    eventually(lambda: {each.name for each in wanted} <= app.admin.list_topics(timeout=30).topics.keys())
    producer = app.producer()
    # These stand for the blocks that had been trimmed: the snapshot refers to the offsets of the rest.
    for _ in range(fixture["routed"][0][0]):
        producer.produce(f"{NAME}.routed", b"trimmed")
    for suffix in ("manifest", "changelog", "routed"):
        for _, *parts in fixture[suffix]:
            key, value = map(base64.b64decode, parts)
            value = with_todays_topic_ids(app, value) if suffix == "manifest" else value
            producer.produce(f"{NAME}.{suffix}", value, key)
    assert producer.flush(30) == 0


def assert_holds(found, stored, place):
    """A later release may add fields. Another processor may round otherwise, by far less than 1e-9."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(found[key], stored[key], f"{place}.{key}")
    elif isinstance(stored, list):
        for at, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{place}[{at}]")
    else:
        assert found == (pytest.approx(stored, rel=1e-9) if isinstance(stored, float) else stored), place


def expect(readers, events, **overrides):
    for name, stored in events.items():
        eventually(readers[name].counts, {stream: event["count"] for stream, event in stored.items()})
        for stream, event in readers[name].latest().items():
            assert_holds(event | overrides, stored[stream] | overrides, f"{name}.{stream}")


@pytest.mark.parametrize("version", range(1, FORMAT.version + 1))
def test_a_worker_opens_the_state_of_each_format_and_goes_on(broker, tmp_path, version):
    fixture = json.loads(gzip.decompress((FOLDER / f"format-{version}.json.gz").read_bytes()))
    with Deployment(broker.address, NAME, tmp_path) as app:
        topic = app.source(partitions=1)
        configure(app, topic, fixture["estimators"])
        # Nothing can be rebuilt from these. They have the offsets that the stored marks must pass over.
        app.send(topic, [{"turbine": "settled", "wind": 1, "power": 1e9}] * fixture["source_end"])
        put_back(app, fixture)
        worker = app.start().ready()
        readers = {name: app.estimates(name) for name in fixture["estimators"]}
        expect(readers, fixture["events"])
        app.send(topic, fixture["later_records"])
        expect(readers, fixture["later_events"], time=None)
        assert worker.stop() == 0
        for deletion in app.admin.delete_topics([topic, *Topics(load(app.settings_file())).wanted]).values():
            deletion.result(30)
