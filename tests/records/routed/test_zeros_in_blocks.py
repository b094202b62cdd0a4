"""A density's zeros reach a shard in their place, and release 0.1.0 passes over them."""

import json

import numpy as np
import pytest

from streamsmooth.records.decoder import Decoder
from streamsmooth.records.routed import blocks
from streamsmooth.records.routed.shared_blocks import shared_blocks
from streamsmooth.records.wire.fetched import messages_of
from streamsmooth.settings.estimator import Estimator

ESTIMATORS = {
    "log": Estimator.checked({"x": "ms", "transform": {"ms": "log"}}),
    "plain": Estimator.checked({"x": "ms"}),
}
READINGS = np.r_[np.zeros(90), np.random.default_rng(0).integers(0, 4, 300)]


def pieces_by_estimator(most_bytes):
    messages = [json.dumps([{"ms": ms} for ms in row]).encode() for row in READINGS.reshape(-1, 3).tolist()]
    decoded = Decoder(ESTIMATORS).decode(messages_of(messages))
    shared = shared_blocks(decoded, ESTIMATORS)
    return {name: blocks.split(block, 1, most_bytes)[0] for block, takers in shared for name in takers}


@pytest.mark.parametrize("most_bytes", [1, 500, 10**6])
def test_zeros_are_read_back_in_their_place(most_bytes):
    read = [*map(blocks.read, pieces_by_estimator(most_bytes)["log"])]
    assert np.concatenate([block.readings[0] for block in read]).tolist() == READINGS.tolist()
    assert np.concatenate([3 * block.offset + block.index for block in read]).tolist() == [*range(390)]


@pytest.mark.parametrize("most_bytes", [1, 500, 10**6])
@pytest.mark.parametrize(("name", "kept"), [("log", READINGS[READINGS > 0]), ("plain", READINGS)])
def test_a_shard_that_takes_rows_as_they_are_stored_folds_what_0_1_0_did(most_bytes, name, kept):
    mark = (-1, 0)
    folded = []
    for piece in 2 * pieces_by_estimator(most_bytes)[name]:
        names, (stream, offset, index, ms, _), _ = blocks._open(blocks.FORMAT.unseal(piece, "a piece"))
        block = blocks.Block(names, stream, offset, index, [ms.view(float)], np.empty(0))
        if fresh := block.readings[0][block.repeats(mark) :].tolist():
            folded += fresh
            mark = offset[-1], index[-1]
    assert folded == kept.tolist()
