"""All that models need from scikit-learn, which is optional and slow to import: import this on demand."""

from sklearn import exceptions
from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

from streamsmooth.errors import InputError


class NotFittedError(InputError, exceptions.NotFittedError):  # type: ignore[misc]
    """A model was asked for a result before it had been given rows."""


def regression_tags() -> Tags:
    """What scikit-learn should know of a `Regression`."""
    return Tags(
        "regressor", TargetTags(required=True), regressor_tags=RegressorTags(), input_tags=_input_tags()
    )


def density_tags() -> Tags:
    """What scikit-learn should know of a `Density`."""
    return Tags("density_estimator", TargetTags(required=False), input_tags=_input_tags())


def _input_tags() -> InputTags:
    # Models take flat arrays too, but given `one_d_array` scikit-learn's checks would try nothing else.
    return InputTags(allow_nan=True)
