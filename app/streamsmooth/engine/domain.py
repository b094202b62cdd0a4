"""The readings that an estimator can take, and the scale on which it smooths them."""

import math

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.engine.observations import LARGEST_READING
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
