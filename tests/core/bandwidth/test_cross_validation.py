import numpy as np
import pytest

from benchmarks.accuracy.fitting import fitted
from streamsmooth.core.bandwidth.cross_validation import held_out_error
from streamsmooth.core.bandwidth.groups import COUNT, SCORING, X, Y, groups_of


def obvious_error(cells, h, degree, period):
    """Weighted least squares at every cell, from the other groups' cells and their images."""
    cell, group = cells[:, COUNT].nonzero()
    count, scoring, y = (cells[cell, row, group] for row in (COUNT, SCORING, Y))
    x, misses = cells[cell, X:, group], np.zeros(cell.size)
    turns = [np.eye(len(h))[0] * period * turn for turn in ((-1, 0, 1) if period else (0,))]
    for i in np.flatnonzero(scoring):
        others = group != group[i]
        u = np.vstack([x[others] + turn - x[i] for turn in turns]) / h
        weights = np.tile(count[others], len(turns)) * ((1 - u**2).clip(min=0) ** 3).prod(axis=1)
        powers = [k for k in np.ndindex((degree + 1,) * len(h)) if sum(k) <= degree]
        design = (u[:, None] ** np.array(powers)).prod(axis=2) * np.sqrt(weights)[:, None]
        beta = np.linalg.lstsq(design, np.tile(y[others], len(turns)) * np.sqrt(weights))[0]
        misses[i] = beta[0].clip(y.min(), y.max()) - y[i]
    offsets, weights = np.bincount(group, scoring * misses), np.bincount(group, scoring)
    return scoring @ misses**2 - (offsets**2 / weights).sum() + offsets.sum() ** 2 / weights.sum()


@pytest.mark.parametrize(
    ("axes", "degree", "period"),
    [(1, 0, 0), (1, 1, 0), (1, 2, 0), (1, 1, 7), (2, 1, 0), (2, 1, 7), (3, 1, 0)],
)
def test_the_held_out_error_is_that_of_least_squares_on_the_other_groups(axes, degree, period):
    random = np.random.default_rng(axes)
    # On whole numbers every cell lies at a target, so that nothing is interpolated.
    x = random.integers(0, 7, (6000, axes)).astype(float)
    y = np.sin(x).sum(axis=1) + random.normal(0, 0.5, len(x))
    stream = fitted(x, y, degree=degree, period={"a": period} if period else {})._stream("all")
    groups, h = groups_of(stream.summary), np.array([3.5, 2.5, 3.0])[:axes]
    found = held_out_error(groups, stream.design.policy.selection, h)
    # The ridge changes a sum of squares by at most 1e-4 over the square of its count.
    assert found == pytest.approx(obvious_error(groups.cells, h, degree, period), rel=1e-5)
