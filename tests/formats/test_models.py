"""Models that release 0.1.0 saved or pickled."""

import json
import pickle

import numpy as np
import pytest

from streamsmooth import Density, Estimate, Regression
from tests.formats.recording import (
    FIXTURES,
    assert_goes_on_alike,
    assert_holds,
    bookkeeping,
    is_automatic,
    is_warmed_up,
    recording,
)

MODELS = recording()["models"]
"""By "estimator/stream"."""


def estimator_of(case):
    return case.partition("/")[0]


def event_of(model):
    return json.loads(model.estimate().to_json())


@pytest.fixture
def load(tmp_path):
    def from_file(case):
        (tmp_path / "model").write_bytes(bytes.fromhex(MODELS[case]["file"]))
        return {"Regression": Regression, "Density": Density}[MODELS[case]["kind"]].load(tmp_path / "model")

    return from_file


@pytest.mark.parametrize("case", MODELS)
def test_a_saved_model_opens_whole(load, case):
    model, stored, name = load(case), MODELS[case], estimator_of(case)
    assert bookkeeping(event_of(model)) == bookkeeping(stored["opened"])
    assert_holds(model.get_params(), stored["keywords"], "keywords")
    if is_warmed_up(name, stored["opened"]) or not is_automatic(name):
        assert_holds(event_of(model), stored["opened"], case)
    else:  # Its state is only its rows, from which today's code chooses a bandwidth.
        assert_holds(event_of(model), event_of(load(case).fit(**stored["rows"])), case)


@pytest.mark.parametrize("case", MODELS)
def test_a_saved_model_goes_on_with_exact_counts_and_exact_given_sums(load, case):
    stored = MODELS[case]
    found = event_of(load(case).partial_fit(**stored["later_rows"]))
    assert bookkeeping(found) == bookkeeping(stored["later"])
    if not is_automatic(estimator_of(case)):
        assert_holds(found, stored["later"], case)


@pytest.mark.parametrize("case", MODELS)
def test_a_model_is_the_same_from_the_releases_pickle_or_saved_again(load, tmp_path, case):
    model = load(case)
    model.save(tmp_path / "again")
    others = pickle.loads(bytes.fromhex(MODELS[case]["pickle"])), type(model).load(tmp_path / "again")
    later_rows = MODELS[case]["later_rows"]
    expected = event_of(model), event_of(model.partial_fit(**later_rows))
    for other in others:
        assert (event_of(other), event_of(other.partial_fit(**later_rows))) == expected


@pytest.mark.parametrize("kind", [Regression, Density])
def test_a_model_with_few_targets_opens_and_goes_on(kind):
    path = FIXTURES / "small-grid-models" / f"{kind.__name__.lower()}.model"
    model, then = kind.load(path), Estimate.from_json(path.with_suffix(".json").read_bytes())
    for field in ("value", "stderr", "effective_count"):  # rounding differs between processors
        np.testing.assert_allclose(getattr(model.estimate(), field), getattr(then, field), rtol=1e-9)
    wind = np.linspace(1, 11, 1234)
    assert model.partial_fit({"wind": wind, "power": 3 * wind}).estimate().count == then.count + 1234


@pytest.mark.parametrize("case", [case for case in MODELS if is_automatic(estimator_of(case))])
def test_an_automatic_model_goes_on_from_its_history(load, case):
    stored = MODELS[case]
    assert_goes_on_alike(event_of(load(case).partial_fit(**stored["later_rows"])), stored["later"], case)
