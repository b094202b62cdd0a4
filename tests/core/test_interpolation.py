import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsmooth.core.interpolation import interpolate
from streamsmooth.core.sorting import ascending
from streamsmooth.core.targets import Mesh, count_below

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
