"""The mean of y as a smooth function of x."""

from typing import Any

import numpy as np

from streamsmooth.errors import InputError, SettingsError
from streamsmooth.library import inputs
from streamsmooth.library.fitted import Fitted
from streamsmooth.library.inputs import ABSENT, Data
from streamsmooth.library.model import Model
from streamsmooth.records.columns import Column


class Regression(Model):
    """A local polynomial regression on one to four axes. The keywords are an estimator's settings.

    >>> wind = np.linspace(0, 10, 1000)
    >>> model = Regression(degree=2).partial_fit(wind, wind**2)
    >>> model.predict([7.5, 30]).round(3).tolist()
    [56.25, nan]
    >>> list(model.estimate().derivatives)
    ['x0', 'x0,x0']
    """

    _KIND = "regression"

    def score(
        self, x: Data = ABSENT, y: Data = None, sample_weight: Data = None, *, X: Data = ABSENT
    ) -> float:
        """R² over the rows that `fit` would use. A row with no prediction is taken to get the mean of `y`."""
        rows = self._rows_to_score(inputs.either(x, X), y, sample_weight)
        deviations = rows.y - np.average(rows.y, weights=rows.weight)
        residuals = rows.y - self.predict(rows.x)
        if not np.ptp(rows.y):  # As in scikit-learn, a constant y scores 1 if it is met exactly, or else 0.
            return float(not residuals.any())
        residuals = np.where(np.isnan(residuals), deviations, residuals)
        return float(1 - (rows.weight @ residuals**2) / (rows.weight @ deviations**2))

    def __sklearn_tags__(self) -> Any:
        from streamsmooth.library.scikit_learn import regression_tags

        return regression_tags()

    def _name_response(self, axes: list[str], y: Data) -> str:
        chosen: str | None = self._keywords["y"]
        if chosen is not None:
            if chosen in axes:
                raise SettingsError(f"y: must not be one of the axes, got {chosen!r}")
            return chosen
        name = (inputs.names_of(y) or ["y"])[0]
        while name in axes:  # A series that was computed from an axis keeps that name.
            name += "_"
        return name

    def _columns(self, fitted: Fitted, x: Data, y: Data) -> list[Column]:
        settings = fitted.settings
        x = inputs.as_table(x, settings.x)
        if y is None:
            if settings.y not in (inputs.labels_of(x) or ()):
                raise InputError(f"y: must be given, or be the column {settings.y!r} of x")
            y = x[settings.y]
        if len(responses := inputs.split(y, "y")) != 1:
            raise InputError(f"y: must be one column, got {len(responses)}")
        response = inputs.column_of(responses[0], settings.readings[-1])
        return inputs.same_length([*super()._columns(fitted, x, y), response], settings.readings)
