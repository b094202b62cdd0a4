"""What becomes of a row by its weight, from a message to a shard."""

from streamsmooth.records.decoder import Decoder
from streamsmooth.records.routed.blocks import read, split
from streamsmooth.records.routed.shared_blocks import shared_blocks
from streamsmooth.settings.estimator import Estimator
from tests.records.select.test_fields import decode, fetch


def test_a_weight_of_0_is_skipped_and_a_negative_one_is_a_dead_letter():
    weights = [2.5, "3", 0, -0.0, 1e-60, None, 1e60, -1, "many"]
    records = [{"x": 1, "w": weight} for weight in weights] + [{"x": None, "w": 0}, {"x": 1}]
    decoded = decode(records, weight="w")
    assert decoded.observations.weight.tolist() == [2.5, 3]
    assert decoded.skipped == {"zero-weight": 4, "null": 1, "out-of-range": 1, "absent": 1}
    assert decoded.dead == [
        (7, "negative-weight", "w: must be 0 or more, got -1"),
        (8, "not-a-number", "w: must be a number, got 'many'"),
    ]


def test_estimators_with_and_without_weights_share_a_block():
    estimators = {
        "curve": Estimator(x="x", y="y", weight="w"),
        "plain": Estimator(x="x", y="w"),
        "by size": Estimator(x="x", weight="x"),
    }
    decoded = Decoder(estimators).decode(fetch([{"x": n, "y": -n, "w": 10 * n} for n in (1, 2, 3)]))
    ((block, readings),) = shared_blocks(decoded, estimators)
    arrived = read(split(block, 1, 10_000)[0][0])
    for name, estimator in estimators.items():
        taken = arrived.observations(0, readings[name], 1, estimator.weight is not None)
        sent = decoded[name].observations
        assert [column.tolist() for column in taken[2:]] == [column.tolist() for column in sent[2:]]
