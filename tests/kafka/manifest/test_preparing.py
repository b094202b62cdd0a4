import asyncio
import json
import struct
import zlib
from contextlib import suppress

import pytest

from streamsmooth.errors import SettingsError, StateError
from streamsmooth.kafka.client.admin import Admin
from streamsmooth.kafka.manifest.preparing import confirm, prepare
from streamsmooth.kafka.manifest.record import FORMAT, propose_manifest


def prepared(settings):
    return asyncio.run(prepare(settings))


def confirmed(settings, manifest):
    async def run():
        async with Admin(settings.kafka) as admin:
            await confirm(admin, settings, manifest)

    asyncio.run(run())


def test_workers_that_start_together_agree_though_the_source_moves(cluster):
    settings = cluster.settings(curve={"start": "latest"})

    async def start_several():
        starts = asyncio.gather(*(prepare(settings) for _ in range(5)))
        while not starts.done():
            await asyncio.to_thread(cluster.produce, cluster.source, [(None, b"{}")])
        return await starts

    manifests = asyncio.run(start_several())
    assert {manifest.digest for manifest in manifests} == {prepared(settings).digest}
    assert manifests[0].estimators["curve"].generation == 1


def test_of_two_manifests_with_one_revision_the_first_stands(cluster):
    settings = cluster.settings()
    first = prepared(settings)
    asyncio.run(propose_manifest(settings, first.model_copy(update={"shards": 99})))
    assert prepared(settings) == first


@pytest.mark.parametrize("other", [{"curve": {"degree": 2}}, {"curve": {}, "extra": {}}])
def test_of_two_workers_that_start_together_and_differ_only_one_goes_on(cluster, other):
    both = [cluster.settings(), cluster.settings(**other)]

    async def start_both():
        return await asyncio.gather(*map(prepare, both), return_exceptions=True)

    def goes_on(settings, outcome):
        with suppress(SettingsError):
            if isinstance(outcome, Exception):
                raise outcome
            confirmed(settings, outcome)
            return True
        return False

    assert sum(map(goes_on, both, asyncio.run(start_both()))) == 1


def test_only_settings_that_the_state_depends_on_are_refused(cluster):
    first = prepared(cluster.settings())
    with pytest.raises(
        SettingsError, match=r"^estimators\.curve\.degree: must stay 1, got 2\n.*streamsmooth reset"
    ):
        prepared(cluster.settings(curve={"degree": 2}))
    with pytest.raises(SettingsError, match=r"^kafka\.partitions: must stay 2, got 4"):
        prepared(cluster.settings({"partitions": 4}))
    assert prepared(cluster.settings(curve={"level": 0.9, "start": "latest"})) == first


def test_a_new_estimator_starts_where_it_is_told_and_leaves_the_others_alone(cluster):
    first = prepared(cluster.settings())
    cluster.produce(cluster.source, [(None, b"{}")] * 5)
    undecided = cluster.transact(cluster.source, [(None, b"{}")])
    second = prepared(cluster.settings(curve={}, late={"start": "latest"}, early={}))
    undecided.abort_transaction()
    assert second.estimators["late"].start == {0: 5, 1: 0}
    assert second.estimators["early"].start == {0: 0, 1: 0}
    assert second.estimators["curve"] == first.estimators["curve"]


def test_a_manifest_of_format_1_still_opens(cluster):
    settings = cluster.settings()
    ids = prepared(settings).topic_ids
    shape = {"degree": "1", "kernel": '"epanechnikov"', "window": "100", "bandwidth": '"auto"'}
    shape |= {"weighting.ell": "1.0", "weighting.nu": "0.0", "warmup": "500", "grid": "null"}
    shape |= {"points": "null", "tolerance": "null", "x": '["wind"]', "y": '"power"'}
    shape |= {"stream": '["turbine"]', "topic": f'"{cluster.source}"'}
    entry = {"generation": 4, "topic": cluster.source, "start": {"0": 17, "1": 0}, "shape": shape}
    fields = {"revision": 2, "shards": 2, "routing": "crc32c-fibonacci", "topic_ids": ids}
    fields |= {"retired": {"old": 3}}
    payload = json.dumps(fields | {"estimators": {"curve": entry}}).encode()
    sealed = b"ssmo" + struct.pack("<II", 1, zlib.crc32(payload)) + payload
    cluster.produce(f"{cluster.name}.manifest", [(b"key", sealed)])
    opened = prepared(settings).estimators["curve"]
    assert (opened.generation, opened.start) == (4, {0: 17, 1: 0})


def test_a_name_that_comes_back_has_a_higher_generation(cluster):
    prepared(cluster.settings(curve={}, other={}))
    assert list(prepared(cluster.settings(other={})).estimators) == ["other"]
    last = prepared(cluster.settings(curve={"degree": 2}, other={}))
    assert {name: entry.generation for name, entry in last.estimators.items()} == {"curve": 2, "other": 1}


def test_a_removal_and_an_addition_are_logged_with_what_they_mean(cluster, caplog):
    prepared(cluster.settings())
    caplog.set_level("INFO", "streamsmooth")
    prepared(cluster.settings(other={"degree": 2}))
    prepared(cluster.settings(other={"degree": 2}, curve={"start": "latest"}))
    removed, added, back = (line for line in caplog.messages if line.startswith("estimators."))
    assert removed.startswith("estimators.curve is no longer in the settings, so all its sums are deleted")
    assert f"other is new, and begins at the earliest offsets of {cluster.source}" in added
    assert "only later records. The sums from before its removal do not come back" in back


def test_a_rename_is_refused_in_one_start_and_possible_in_two(cluster):
    first = prepared(cluster.settings())
    with pytest.raises(SettingsError, match=r"^estimators\.curev: has the settings of curve.*with both"):
        prepared(cluster.settings(curev={"level": 0.9}))
    assert f"{cluster.name}.estimates.curev" not in cluster.topics()
    assert prepared(cluster.settings()) == first
    prepared(cluster.settings(curve={}, curev={}))
    assert list(prepared(cluster.settings(curev={})).estimators) == ["curev"]


def test_estimators_change_only_once_the_group_is_empty(cluster):
    first = prepared(cluster.settings())
    with cluster.member():
        with pytest.raises(SettingsError, match=r"estimators\.other: cannot be added while workers"):
            prepared(cluster.settings(curve={}, other={}))
        assert prepared(cluster.settings()) == first
    assert "other" in prepared(cluster.settings(curve={}, other={})).estimators


def test_a_worker_that_was_overtaken_before_it_joined_finds_out(cluster):
    settings = cluster.settings()
    first = prepared(settings)
    confirmed(settings, first)
    prepared(cluster.settings(curve={}, other={}))
    with pytest.raises(SettingsError, match="another worker has changed them"):
        confirmed(settings, first)


def test_a_recreated_source_stops_its_estimators_but_not_their_successors(cluster):
    settings = cluster.settings()
    first = prepared(settings)
    cluster.delete(cluster.source)
    cluster.create(cluster.source, 2)
    with pytest.raises(StateError, match="source was deleted and created again"):
        prepared(settings)
    with pytest.raises(StateError, match="source was deleted and created again"):
        confirmed(settings, first)
    successor = prepared(cluster.settings(other={"degree": 2}))
    assert successor.topic_ids[cluster.source] != first.topic_ids[cluster.source]


@pytest.mark.parametrize(("lost", "message"), [("changelog", "was deleted"), ("manifest", "is empty")])
def test_lost_state_is_never_taken_for_a_fresh_start(cluster, lost, message):
    prepared(cluster.settings())
    cluster.produce(f"{cluster.name}.routed", [(b"key", b"block")])
    cluster.delete(f"{cluster.name}.{lost}")
    with pytest.raises(StateError, match=f"{lost} {message}"):
        prepared(cluster.settings())


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (FORMAT.seal(b"{}")[:-1], "is damaged"),
        (FORMAT.seal(b'{"revision": 3, "novel": 1}'), "needs a newer streamsmooth"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_refused(cluster, record, message):
    prepared(cluster.settings())
    cluster.produce(f"{cluster.name}.manifest", [(b"key", record)])
    with pytest.raises(StateError, match=f"manifest at offset 1 .*{message}"):
        prepared(cluster.settings())
