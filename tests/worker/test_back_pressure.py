import pytest

from streamsmooth.settings.service import Worker
from streamsmooth.worker.backlog import MOST_BYTES, Backlog
from streamsmooth.worker.pacing import Cost, Pace


def test_ingest_pauses_while_any_one_shard_is_too_far_behind():
    backlog = Backlog(2)
    for offset in range(4):
        assert backlog.room.is_set()
        backlog.routed(0, offset, MOST_BYTES // 4)
        backlog.routed(1, offset, MOST_BYTES // 4 + 1)
    assert not backlog.room.is_set()
    backlog.folded(0, 4)
    assert not backlog.room.is_set()
    assert backlog.waiting == [1]
    backlog.folded(1, 1)
    assert backlog.room.is_set()


def test_checkpoints_are_spaced_to_take_at_most_a_fifth_of_the_time():
    pace = Pace(Worker())
    assert (pace.publish_every, pace.snapshot_every) == (1, 30)
    for shard in range(8):
        pace.spent(shard, Cost(0.5, 0), Cost(1.0, 0))
    assert 0.15 < 4 / pace.publish_every + 8 / pace.snapshot_every <= 0.2
    for shard in range(8):
        pace.idle(shard, snapshot=True)
    assert (pace.publish_every, pace.snapshot_every) == (1, 30)


def test_publishing_keeps_to_its_rate():
    pace = Pace(Worker(max_publish_rate="10MB"))
    for shard in range(8):
        pace.spent(shard, Cost(0.01, 30_000_000), None)
    assert pace.publish_every == pytest.approx(24)
