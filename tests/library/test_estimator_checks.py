"""scikit-learn's own checks of its contract, and the exemptions from them."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from streamsmooth import Density, Regression
from streamsmooth.errors import InputError, SettingsError

pytestmark = pytest.mark.filterwarnings("ignore:Estimator .* does not inherit from")

TOO_MANY_AXES = "its data have 5 to 30 columns, and a model has at most 4 axes"
OWN_WORDS = "the input is refused with a ValueError, in other words than scikit-learn's"
FLAT_INPUT = "a flat array is accepted, as the rows of one axis or as one row of several"
COLUMN_Y = "a y of one column is accepted, and converts nothing that a warning could tell of"

EXEMPT = {
    Density: {
        "check_estimators_dtypes": TOO_MANY_AXES,
        "check_dtype_object": TOO_MANY_AXES,
        "check_fit2d_1sample": TOO_MANY_AXES,
        "check_all_zero_sample_weights_error": TOO_MANY_AXES,
        "check_sample_weight_equivalence_on_dense_data": TOO_MANY_AXES,
        "check_complex_data": OWN_WORDS,
        "check_estimators_empty_data_messages": OWN_WORDS,
        "check_fit1d": FLAT_INPUT,
        "check_fit2d_predict1d": FLAT_INPUT,
    }
}
EXEMPT[Regression] = EXEMPT[Density] | {
    "check_regressors_train": TOO_MANY_AXES,
    "check_regressors_int": TOO_MANY_AXES,
    "check_regressor_data_not_an_array": TOO_MANY_AXES,
    "check_requires_y_none": OWN_WORDS,
    "check_supervised_y_2d": COLUMN_Y,
}
KINDS = pytest.mark.parametrize("kind", [Regression, Density])


def is_for(reason, error):
    """Whether a check's failure is the one that its exemption gives."""
    cause = error if isinstance(error, SettingsError) else error.__context__ or error
    return {
        TOO_MANY_AXES: str(cause)
        in [f"x: must be 1 to 4 fields, got {columns}" for columns in (5, 10, 20, 30)],
        OWN_WORDS: isinstance(cause, InputError | SettingsError),
        FLAT_INPUT: str(cause).startswith("Did not raise"),
        COLUMN_Y: str(cause).startswith("expected 1 DataConversionWarning"),
    }[reason]


def failures(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    return {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


@KINDS
def test_only_the_exempt_checks_fail_and_each_for_its_reason(kind):
    failed = failures(kind())
    assert failed.keys() == EXEMPT[kind].keys(), failed
    assert not {name: error for name, error in failed.items() if not is_for(EXEMPT[kind][name], error)}


@KINDS
def test_anomalies_and_drift_fail_no_further_check(kind):
    assert failures(kind(anomalies=0.01, drift=True)).keys() == EXEMPT[kind].keys()


@KINDS
def test_the_checks_of_the_interface_need_no_exemption(kind):
    check_estimator(kind(), legacy=False)


@KINDS
def test_the_checks_with_too_many_axes_pass_on_their_first_column(kind):
    class OneAxis(kind):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.one_d_array = True
            if tags.regressor_tags:
                tags.regressor_tags.poor_score = True  # y does not depend on that column
            return tags

    failed = failures(OneAxis())
    for name in ("check_dtype_object", "check_fit2d_1sample"):  # These index the flat array by column.
        assert "array is 1-dimensional, but 2 were indexed" in str(failed.pop(name))
    # This one keeps all its columns, whatever the tags.
    assert is_for(TOO_MANY_AXES, failed.pop("check_sample_weight_equivalence_on_dense_data"))
    assert not {name: error for name, error in failed.items() if EXEMPT[kind].get(name) == TOO_MANY_AXES}


@KINDS
def test_objects_and_a_single_row_are_fitted_on_four_axes(kind):
    """What the two checks that cannot be run on one column are for."""
    x, y = np.random.default_rng(0).uniform(size=(56, 4)), np.arange(56)
    expected = kind().fit(x, y).estimate().to_json()
    assert kind().fit(x.astype(object), y.astype(object)).estimate().to_json() == expected
    assert kind().fit(x[:1], y[:1]).estimate().count == 1
