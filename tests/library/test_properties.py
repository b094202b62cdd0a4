"""What must not matter: the units of x and y, and where the rows are cut into calls."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsmooth import Density, Regression

QUICK = settings(derandomize=True, deadline=None, max_examples=40)
SEEDS, SCALES = st.integers(0, 1000), st.floats(-9, 9).map(lambda exponent: 10**exponent)
SHIFTS = st.floats(-1e5, 1e5)  # in standard deviations, which leaves 11 digits
AT = np.linspace(-1.5, 1.5, 13)


def draw(seed, rows=1500):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, np.sin(2 * x) + noise / 3


@QUICK
@given(SEEDS, st.sampled_from([Regression, Density]), st.integers(1, 2), st.lists(st.integers(0, 1500)))
def test_cuts_and_questions_change_nothing(seed, kind, axes, cuts):
    x, y = draw(seed)
    x = np.c_[x, np.roll(x, 1)][:, :axes]
    x[seed] = np.nan
    whole, cut = kind().fit(x, y), kind()
    edges = sorted({0, 1500, *cuts, *(min(cut + 1, 1500) for cut in cuts)})  # with many single rows
    for start, stop in pairwise(edges):
        cut.partial_fit(x[start:stop], None if kind is Density else y[start:stop])
        if start > 1 and start % 7 == 0:
            cut.predict(x[:1])
            cut = copy.deepcopy(cut)
    assert cut.estimate().to_json() == whole.estimate().to_json() and cut.skipped == whole.skipped


@pytest.mark.parametrize("wrap", [float, np.float64, lambda x: [x], lambda x: [[x]], np.atleast_2d])
def test_rows_one_by_one_give_the_result_of_one_call(wrap):
    (x, y), model = draw(0, 5000), Regression()
    for row in zip(x, y, strict=True):
        model.partial_fit(*map(wrap, row))
    assert model.estimate().to_json() == Regression().fit(x, y).estimate().to_json()


@QUICK
@given(SEEDS, SCALES, SHIFTS, st.sampled_from([-1, 1]))
def test_the_units_of_y_carry_through(seed, scale, shift, sign):
    x, y = draw(seed)
    plain, moved = Regression().fit(x, y), Regression().fit(x, sign * scale * (y + shift))
    np.testing.assert_allclose(sign * moved.predict(AT) / scale - shift, plain.predict(AT), atol=1e-6)
    errors = moved.estimate().stderr / scale, plain.estimate().stderr
    np.testing.assert_allclose(*errors, rtol=1e-4, atol=1e-9)  # the rounding of the shifted y


@QUICK
@given(SEEDS, SCALES, SHIFTS, st.sampled_from([Regression, Density]))
def test_the_units_of_x_carry_through(seed, scale, shift, kind):
    x, y = draw(seed)
    plain, moved = kind().fit(x, y), kind().fit(scale * (x + shift), y)
    bandwidths = [model.estimate().bandwidth["x0"] for model in (plain, moved)]
    assert bandwidths[1] / scale == pytest.approx(bandwidths[0], rel=1e-4)
    found = moved.predict(scale * (AT + shift)) * (scale if kind is Density else 1)
    # The lattices differ, so they agree as far as interpolation does: to 2% of the curve's height.
    np.testing.assert_allclose(found, plain.predict(AT), atol=0.008 if kind is Density else 0.02)


@QUICK
@given(SEEDS, SCALES, SHIFTS)
def test_with_given_targets_the_units_of_x_carry_through_to_rounding(seed, scale, shift):
    x, y = draw(seed)
    plain = Regression(bandwidth=0.4, points=AT).fit(x, y).estimate()
    moved = (
        Regression(bandwidth=0.4 * scale, points=scale * (AT + shift)).fit(scale * (x + shift), y).estimate()
    )
    np.testing.assert_allclose(moved.at(scale * (AT[1:] - 0.1 + shift)), plain.at(AT[1:] - 0.1), atol=1e-7)
    np.testing.assert_allclose(
        moved.derivatives["x0"].value * scale, plain.derivatives["x0"].value, atol=1e-7
    )
