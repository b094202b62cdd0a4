"""A target's sums, as the Faust table gives them, are the papers' own."""

import numpy as np
import pytest

from benchmarks.accuracy.fitting import fitted, targets_of
from tests.engine import oracles
from tests.engine.test_exactness import EXACT, sample


@pytest.mark.parametrize(("axes", "degree", "count"), [(1, 1, 30), (1, 3, 1250), (2, 2, 1250), (3, 0, 700)])
def test_a_regressions_are_s_and_t_of_equation_7(axes, degree, count):
    x, y = sample(count, axes)
    points = np.random.default_rng(0).uniform(0.2, 0.8, (11, axes))
    engine = fitted(x, y + 50, degree=degree, bandwidth={"scale": 1.3, "rate": 0.2}, points=points)
    h = oracles.bandwidths(count, axes, 1.3, 0.2)
    assert engine.target_count("all") == 11
    rows, again = engine.target_sums("all"), engine.target_sums("all")
    assert rows == again and rows[0] != again[1]
    for point, sums in zip(points, engine.target_sums("all"), strict=True):
        k = oracles.weights(x, point, h)
        z = ((x - point)[:, None] ** np.array(sums.powers)).prod(axis=2)
        assert list(sums.point.values()) == point.tolist()
        np.testing.assert_allclose(sums.S, z.T * k @ z, atol=EXACT * k.sum())
        np.testing.assert_allclose(sums.T, z.T * k @ (y + 50), atol=EXACT * 50 * k.sum())


@pytest.mark.parametrize("count", [40, 3000])
def test_on_an_automatic_grid_they_give_the_events_values(count):
    x, _ = sample(count, 2)
    engine = fitted(x)
    curve, rows = engine.curve("all"), engine.target_sums("all")
    np.testing.assert_array_equal([list(row.point.values()) for row in rows], targets_of(curve))
    np.testing.assert_array_equal([row.kernel_sum / row.total_weight for row in rows], curve.band.value)
