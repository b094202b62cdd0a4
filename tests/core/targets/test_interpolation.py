import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsmooth.core.sorting import ascending, count_before, order_statistic
from streamsmooth.core.targets.interpolation import interpolate
from streamsmooth.core.targets.mesh import Mesh, count_among, count_below

NUMBERS = st.lists(st.integers(-9, 9).map(float), min_size=1, max_size=40).map(np.array)


def test_tangent_planes_blend_into_the_exact_quadratic():
    positions = np.array([[0, 0.3, 1.0], [-1, 0.5, 2.0]])
    a, b = np.reshape(np.meshgrid(*positions, indexing="ij"), (2, -1))
    betas = np.column_stack([a * a + a * b - b * b, 2 * a + b, a - 2 * b])
    x = np.random.default_rng(0).uniform(size=(20, 2))
    blended = interpolate(
        Mesh(positions, np.array([3, 3])), np.array([[0, 0], [1, 0], [0, 1]]), betas, np.ones(2), x
    )
    np.testing.assert_allclose(blended, x[:, 0] ** 2 + x[:, 0] * x[:, 1] - x[:, 1] ** 2, atol=1e-12)


@settings(derandomize=True, deadline=None)
@given(NUMBERS, NUMBERS)
def test_sorting_and_searching_agree_with_numpy(positions, x):
    order = ascending(positions)
    np.testing.assert_array_equal(order, np.argsort(positions, kind="stable"))
    mesh = Mesh(positions[None, order], np.array([positions.size]))
    np.testing.assert_array_equal(
        count_below(mesh, 0, x[:, None], 0.5), np.searchsorted(positions[order], x + 0.5)
    )


@pytest.mark.parametrize("size", [1, 15, 31, 32, 33, 200, 511, 512, 513, 1057, 100_000])
def test_searching_and_ranking_agree_with_numpy_at_every_stage_of_size(size):
    random = np.random.default_rng(size)
    values = random.integers(0, 2 * size, size).astype(float)
    positions, x = np.sort(values), np.r_[-np.inf, np.arange(-1, 2 * size + 1), np.inf]
    np.testing.assert_array_equal(count_among(positions, x, 0.0), np.searchsorted(positions, x))
    np.testing.assert_array_equal(ascending(values), np.argsort(values, kind="stable"))
    for rank in (0, size // 3, size - 1):
        assert order_statistic(values, rank) == positions[rank]


@settings(derandomize=True, deadline=None)
@given(NUMBERS, st.integers(-10, 10))
def test_bisection_agrees_with_numpy_on_either_side_of_ties(values, x):
    ordered = np.sort(values)
    found = [count_before.py_func(ordered, x, ties) for ties in (False, True)]
    assert found == [np.searchsorted(ordered, x, side) for side in ("left", "right")]
