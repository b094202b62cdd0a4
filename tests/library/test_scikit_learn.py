import copy
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr

from streamsmooth import Density, Regression
from streamsmooth.errors import InputError, SettingsError
from streamsmooth.settings.smoothing import Smoothing

X, NOISE = np.random.default_rng(0).normal(size=(2, 3000, 1))
Y = np.sin(3 * X[:, 0]) + NOISE[:, 0] / 5


def test_every_smoothing_setting_is_a_keyword():
    keywords = inspect.signature(Regression).parameters.keys()
    assert keywords == Density().get_params().keys() and keywords >= {*Smoothing.model_fields, "missing"}


def test_a_clone_has_the_settings_and_no_rows():
    cloned = clone(Regression(degree=2, points=np.arange(3.0), bounds={"x0": [-9, 9]}).fit(X, Y))
    assert repr(cloned) == "Regression(degree=2, points=array([0., 1., 2.]), bounds={'x0': [-9, 9]})"
    assert is_regressor(cloned) and not hasattr(cloned, "n_features_in_")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"degree": -1}, 'degree: must be "auto" or 0 to 5, got -1'),
        ({"bandwith": 1}, "did you mean bandwidth"),
        ({"stream": "turbine"}, "stream: is not for a model"),
        ({"bounds": {"wind": [0, 1]}}, "bounds: must name one of x0"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        Regression(**settings).fit(X, Y)


@pytest.mark.parametrize("kind", [Regression, Density])
@pytest.mark.parametrize("keyword", Regression().get_params())
def test_a_wrong_value_of_any_keyword_is_refused_by_fit_and_not_before(kind, keyword):
    for value in (object(), {3: object()}, [[object()]], np.array([["a", "b"], ["c", "d"]])):
        model = clone(kind(**{keyword: value})).set_params(**{keyword: value})
        with pytest.raises(SettingsError, match=f"^{keyword}"):
            model.fit(X[:9], Y[:9])


def test_a_wrong_name_is_refused_at_once():
    with pytest.raises(SettingsError, match="did you mean bandwidth"):
        Regression().set_params(bandwith=1)


@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
def test_a_search_goes_on_past_an_invalid_candidate():
    with pytest.warns(FitFailedWarning, match='degree: must be "auto" or 0 to 5, got 9'):
        search = GridSearchCV(Regression(), {"degree": [9, 1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"degree": 1}


def test_a_pipeline_does_not_take_the_transform_setting_for_a_transformer():
    logs = {"wind": "log"}
    wind = pd.DataFrame(np.exp(X), columns=["wind"])
    pipeline = make_pipeline(StandardScaler(with_mean=False), Regression(transform=logs))
    pipeline = clone(pipeline.set_output(transform="pandas")).fit(wind, X[:, 0])
    assert pipeline.predict(pd.DataFrame({"wind": [2.0]})) == pytest.approx(np.log(2))
    assert pipeline.get_params()["regression__transform"] == logs and not hasattr(pipeline, "transform")
    assert "Regression(transform=" in estimator_html_repr(pipeline)


def test_a_setting_is_assigned_as_an_attribute_and_copies_keep_their_own():
    model = Density()
    model.transform = {"x0": "log"}
    for kept in (copy.copy(model), pickle.loads(pickle.dumps(model))):
        assert kept.set_params(level=0.5).get_params()["transform"] == {"x0": "log"}
        assert (kept.level, model.level) == (0.5, 0.95) and not hasattr(kept, "transform")


@pytest.mark.parametrize("name", ["x", "X"])
def test_rows_are_taken_under_either_name(name):
    rows = {name: X}
    for kind in (Regression, Density):
        expected = kind().fit(X, Y).partial_fit(X, Y)
        model = kind().fit(**rows, y=Y).partial_fit(**rows, y=Y)
        np.testing.assert_array_equal(model.predict(**rows), expected.predict(X))
        assert model.score(**rows, y=Y) == expected.score(X, Y)
    np.testing.assert_array_equal(model.score_samples(**rows), expected.score_samples(X))


def test_rows_must_be_given_once_and_none_is_a_row():
    model = Density().fit(X)
    for method in (model.fit, model.partial_fit, model.predict, model.score, model.score_samples):
        with pytest.raises(TypeError, match="either x or X, got both"):
            method(X, X=X)
        with pytest.raises(TypeError, match="either x or X, got neither"):
            method()
    assert model.partial_fit(None).skipped == {"null": 1}


def test_every_answer_of_an_unfitted_model_is_both_libraries_error():
    model = Density()
    for ask in (model.estimate, model.to_bytes, lambda: model.predict(X), lambda: model.score(X)):
        with pytest.raises(NotFittedError) as caught:
            ask()
        assert isinstance(pickle.loads(pickle.dumps(caught.value)), InputError)  # as joblib hands it back


def test_an_unfitted_model_raises_an_input_error_without_scikit_learn(monkeypatch):
    monkeypatch.delitem(sys.modules, "streamsmooth.library.scikit_learn", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(InputError, match="call fit or partial_fit first") as caught:
        Density().predict(X)
    assert type(caught.value) is InputError


def test_a_sparse_matrix_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="x: must be dense, got a sparse dok_array: call its toarray"):
        Density().fit(sparse.dok_array(X))


def test_changed_settings_wait_for_a_fresh_fit():
    model = Regression(bandwidth=1).fit(X, Y).set_params(bandwidth=1.0).partial_fit(0.5, 1.0)
    model.bandwidth = 2
    with pytest.raises(SettingsError, match="bandwidth: changed since the first rows"):
        model.partial_fit(0.5, 1.0)
    assert model.fit(X, Y).estimate().bandwidth == {"x0": 2} and model.estimate().count == len(X)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_a_search_over_a_pipeline_finds_the_fitting_bandwidth(output):
    pipeline = make_pipeline(StandardScaler().set_output(transform=output), Regression())
    search = GridSearchCV(pipeline, {"regression__bandwidth": [0.001, 0.2, 3]}, cv=3, error_score="raise")
    search.fit(pd.DataFrame(X, columns=["wind"]), Y)
    assert search.best_params_ == {"regression__bandwidth": 0.2}
    assert search.predict(pd.DataFrame({"wind": [0.5]})) == pytest.approx(np.sin(1.5), abs=0.06)  # the bias


def test_a_search_finds_a_densitys_bandwidth_despite_a_far_row():
    search = GridSearchCV(Density(), {"bandwidth": [0.005, 0.4, 5]}, cv=3).fit(np.r_[X, [[12]]])
    assert search.best_params_ == {"bandwidth": 0.4}
    np.testing.assert_allclose(np.exp(search.score_samples([[0], [99]])), [0.4, 0], atol=0.03)


def test_scores_are_scikit_learns_where_every_row_has_an_answer():
    inner = abs(X[:, 0]) < 2
    model, density = Regression().fit(X, Y), Density().fit(X)
    assert model.score(X[inner], Y[inner]) == pytest.approx(r2_score(Y[inner], model.predict(X[inner])))
    assert model.score([50, 60], [1, 2]) == 0
    assert density.score(X[inner]) == pytest.approx(density.score_samples(X[inner]).sum())


def test_imports_are_no_more_than_the_job_needs():
    program = """
import sys, streamsmooth
assert "numpy" not in sys.modules
streamsmooth.Regression().fit([1, 2, 3], [1, 2, 3]).predict([2])
unwanted = {"aiokafka", "faust", "streamsmooth.kafka", "sklearn", "pandas", "polars", "plotly"}
assert not unwanted & sys.modules.keys(), unwanted & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
