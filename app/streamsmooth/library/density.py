"""The distribution of x."""

from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.errors import InputError, SettingsError
from streamsmooth.library.inputs import Data
from streamsmooth.library.model import Model
from streamsmooth.records.select.selection import Selector


class Density(Model):
    """A kernel density on one to four axes. The keywords are an estimator's settings, and `y` is ignored.

    >>> model = Density().fit(np.random.default_rng(0).normal(size=10_000))
    >>> model.predict([0, 10]).round(1).tolist()
    [0.4, 0.0]
    """

    _KIND = "density"

    def score_samples(self, x: Data) -> Floats:
        """The logarithm of the density at each row: -inf where that is 0, and NaN where it is unknown."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict(x))

    def score(self, x: Data, y: Data = None) -> float:
        """The log-likelihood of the rows that `fit` would use.

        One far row would make it -inf for every candidate of a search. So no density counts as less than
        that of one more observation, spread evenly over the targets' range.
        """
        fitted = self._learnt()
        columns = dict(zip(fitted.settings.x, self._columns(fitted, x, y), strict=True))
        rows, curve = Selector(columns, np.empty(0)).select(fitted.settings).observations.x, fitted.curve()
        if not rows.size:
            raise InputError("nothing to score: no row has every reading")
        volume = np.prod([np.ptp(along) or np.inf for along in curve.points.values()])
        with np.errstate(divide="ignore"):
            return float(np.log(np.fmax(self.predict(rows), 1 / ((curve.count + 1) * volume))).sum())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, allow_nan=True)
        return Tags("density_estimator", TargetTags(required=False), input_tags=inputs)

    def _name_response(self, axes: list[str], y: Data) -> None:
        if (chosen := self.get_params()["y"]) is not None:
            raise SettingsError(f"y: is for a Regression, got {chosen!r}")
