import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streamsmooth import Density, Regression
from streamsmooth.errors import SettingsError
from streamsmooth.settings.smoothing import Smoothing

X, NOISE = np.random.default_rng(0).normal(size=(2, 3000, 1))
Y = np.sin(3 * X[:, 0]) + NOISE[:, 0] / 5


def test_every_smoothing_setting_is_a_keyword():
    keywords = inspect.signature(Regression).parameters.keys()
    assert keywords == Density().get_params().keys() and keywords >= {*Smoothing.model_fields, "missing"}


def test_a_clone_has_the_settings_and_no_rows():
    copy = clone(Regression(degree=2, points=np.arange(3.0), bounds={"x0": [-9, 9]}).fit(X, Y))
    assert repr(copy) == "Regression(degree=2, points=array([0., 1., 2.]), bounds={'x0': [-9, 9]})"
    assert is_regressor(copy) and not hasattr(copy, "n_features_in_")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"degree": -1}, "degree: must be 0 to 5, got -1"),
        ({"bandwith": 1}, "did you mean bandwidth"),
        ({"stream": "turbine"}, "stream: is not for a model"),
        ({"bounds": {"wind": [0, 1]}}, "bounds: must name one of x0"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        Regression(**settings).fit(X, Y)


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
