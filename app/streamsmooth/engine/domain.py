"""The readings that an estimator can take, and the scale on which it smooths them."""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.engine.observations import LARGEST_READING, Observations
from streamsmooth.settings.estimator import Estimator


def limits(estimator: Estimator) -> dict[str, tuple[float, float]]:
    """By field, the least and the greatest reading, for those fields that have bounds or a logarithm."""
    found = dict(estimator.bounds)
    for field in estimator.transform:
        least, most = found.get(field, (-math.inf, math.inf))
        found[field] = max(least, 1 / LARGEST_READING), most
    return found


def to_scale(estimator: Estimator, field: str, readings: Floats) -> Floats:
    """A field's readings on the scale where they are smoothed."""
    if field in estimator.transform:
        return np.log(readings)
    return np.mod(readings, estimator.period[field]) if field in estimator.period else readings


def from_scale(estimator: Estimator, field: str, positions: Floats) -> Floats:
    """Positions on the scale of the smoothing, in the field's own units."""
    if field not in estimator.transform:
        return positions
    return np.exp(positions).clip(*limits(estimator)[field])


def scaled_bounds(estimator: Estimator, field: str) -> tuple[float, float]:
    """An axis's bounds on the scale of the smoothing."""
    least, most = estimator.bounds.get(field, (-math.inf, math.inf))
    if field in estimator.transform:
        return float(np.log(least)) if least > 0 else -math.inf, float(np.log(most))
    return least, most


def scaled(estimator: Estimator, observations: Observations) -> tuple[Floats, Floats]:
    """The x and y of some observations, on the scale of the smoothing."""
    x = observations.x
    y = observations.y
    if estimator.period or estimator.transform:
        columns = zip(estimator.x, x.T.astype(float), strict=True)
        x = np.column_stack([to_scale(estimator, field, column) for field, column in columns])
    return x, np.log(y, dtype=float) if estimator.y in estimator.transform else y
