"""`sample_weight` in fitting, scoring, merging and saving."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import r2_score

from streamsmooth import Density, Regression
from streamsmooth.errors import InputError, SettingsError
from tests.engine.test_exactness import EXACT
from tests.engine.test_weights import noisy_wave

X, Y, WEIGHT = noisy_wave(2000)
KINDS = pytest.mark.parametrize("kind", [Regression, Density])
GIVEN = {"bandwidth": 0.2, "points": [0.1, 0.5, 0.8]}


@KINDS
def test_rows_of_weight_0_are_as_if_absent(kind):
    kept = np.arange(2000) % 3 > 0
    model = kind().fit(np.where(kept, X, 1e6), np.where(kept, Y, np.nan), sample_weight=WEIGHT * kept)
    assert model.estimate().to_json() == kind().fit(X[kept], Y[kept], WEIGHT[kept]).estimate().to_json()
    assert model.skipped == {"zero-weight": 667}


@KINDS
@pytest.mark.parametrize("first", [30, 1230])
def test_rows_without_weights_have_the_weight_1_before_and_after_others(kind, first):
    model = kind().fit(X[:first], Y[:first]).partial_fit(X[first:-1], Y[first:-1], WEIGHT[first:-1])
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[-1], Y[-1])
    whole = kind().fit(X, Y, np.r_[np.ones(first), WEIGHT[first:-1], 1]).estimate()
    for part in ("value", "lower", "upper"):
        np.testing.assert_allclose(getattr(model.estimate(), part), getattr(whole, part), atol=EXACT)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(Regression, {}), (Density, {}), (Density, {"transform": {"x0": "log"}, "quantiles": [0.5]})],
)
def test_merging_keeps_each_models_weights(kind, settings):
    x = X * (np.arange(2000) % 7 > 0)
    plain = kind(**GIVEN, **settings).fit(x[:900], Y[:900])
    before = plain.to_bytes()
    merged = kind(**GIVEN, **settings).fit(x[900:], Y[900:], 5 * WEIGHT[900:]).merge(plain).estimate()
    whole = kind(**GIVEN, **settings).fit(x, Y, np.r_[np.ones(900), 5 * WEIGHT[900:]]).estimate()
    np.testing.assert_allclose(merged.value, whole.value, rtol=EXACT)
    assert merged.quantiles == pytest.approx(whole.quantiles, abs=0.01)  # a few cells of the summary
    assert plain.to_bytes() == before


def test_merged_quantile_curves_keep_each_models_weights():
    light = Regression(quantiles=[0.5], **GIVEN).fit(X, Y + 10, 1e-4)
    merged = light.merge(Regression(quantiles=[0.5], **GIVEN).fit(X, Y))
    median = merged.predict(GIVEN["points"], quantile=0.5)
    assert median == pytest.approx(np.sin(6 * np.array(GIVEN["points"])), abs=0.1)  # a third of the noise


def test_scores_are_weighted():
    model = Regression().fit(X, Y)
    assert model.score(X, Y, WEIGHT) == pytest.approx(r2_score(Y, model.predict(X), sample_weight=WEIGHT))
    density = Density().fit(X)
    assert density.score(X, sample_weight=WEIGHT) == pytest.approx(WEIGHT @ density.score_samples(X))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2], "sample_weight: row 1 must be 0 or more, got -2"),
        ([1, 2, 3], "sample_weight: must have 2 rows like x, got 3"),
        ([1, "many"], "sample_weight: row 1 must be a number, got 'many'"),
    ],
)
def test_unreadable_weights_are_an_error_that_changes_nothing(weights, message):
    model = Regression().fit(X, Y)
    before = model.to_bytes()
    with pytest.raises(InputError, match=message):
        model.partial_fit([0.1, 0.2], [1, 2], weights)
    assert model.to_bytes() == before


def test_the_keyword_of_the_settings_points_to_the_argument():
    with pytest.raises(SettingsError, match="give sample_weight"):
        Regression(weight="requests")
