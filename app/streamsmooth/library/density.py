"""The distribution of x."""

from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.engine.domain import zero_rows
from streamsmooth.errors import SettingsError
from streamsmooth.library.inputs import ABSENT, Data, either
from streamsmooth.library.model import Model


class Density(Model):
    """A kernel density on one to four axes. The keywords are an estimator's settings, and `y` is ignored.

    >>> model = Density().fit(np.random.default_rng(0).normal(size=10_000))
    >>> model.predict([0, 10]).round(1).tolist()
    [0.4, 0.0]
    """

    _KIND = "density"

    def score_samples(self, x: Data = ABSENT, *, X: Data = ABSENT) -> Floats:
        """The logarithm of the density at each row: -inf where that is 0, and NaN where it is unknown."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict(x, X=X))

    def score(
        self, x: Data = ABSENT, y: Data = None, sample_weight: Data = None, *, X: Data = ABSENT
    ) -> float:
        """The log-likelihood of the rows that `fit` would use, each times its weight.

        One far row would make it -inf for every candidate of a search. So no density counts as less than
        that of one more observation, spread evenly over the targets' range. A zero on a log axis has the
        zeros' share in place of a density.
        """
        rows = self._rows_to_score(either(x, X), y, sample_weight)
        curve = self._learnt().curve()
        zero = zero_rows(self._learnt().settings, rows.x)
        volume = np.prod([(along.size and np.ptp(along)) or np.inf for along in curve.points.values()])
        with np.errstate(divide="ignore"):
            least_density = 1 / ((curve.count + 1) * volume)
            likelihoods = np.fmax(self.predict(rows.x), least_density)
            likelihoods[zero] = max(curve.mass_at_zero or 0, 1 / (curve.count + 1))
            return float((rows.weight * np.log(likelihoods)).sum())

    def __sklearn_tags__(self) -> Any:
        from streamsmooth.library.scikit_learn import density_tags

        return density_tags()

    def _name_response(self, axes: list[str], y: Data) -> None:
        if (chosen := self._keywords["y"]) is not None:
            raise SettingsError(f"y: is for a Regression, got {chosen!r}")
