"""The readings that an estimator can take, and the scale on which it smooths them."""

import math

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.engine.observations import LARGEST_READING, Observations
from streamsmooth.settings.estimator import Estimator

LEAST_ON_LOG_SCALE = 1 / LARGEST_READING
"""A reading from 0 up to this is a zero on a log scale."""


def counts_zeros(estimator: Estimator) -> bool:
    """Whether an estimator is a density with a log axis, for which a zero is an observation."""
    return estimator.y is None and bool(estimator.transform)


def zero_rows(estimator: Estimator, x: Floats) -> Flags:
    """Which observations, of (rows, axes), have a zero on a log axis."""
    logs = [field in estimator.transform for field in estimator.x]
    return np.asarray((x[:, logs] < LEAST_ON_LOG_SCALE).any(axis=1))


def limits(estimator: Estimator) -> dict[str, tuple[float, float]]:
    """By field, the least and the greatest reading, for those fields that have bounds or a logarithm."""
    found = dict(estimator.bounds)
    for field in estimator.transform:
        least, most = found.get(field, (-math.inf, math.inf))
        found[field] = max(least, 0.0), most
    return found


def to_scale(estimator: Estimator, field: str, readings: Floats) -> Floats:
    """A field's readings on the scale where they are smoothed. A zero's logarithm is -inf."""
    if field in estimator.transform:
        return np.where(
            readings < LEAST_ON_LOG_SCALE, -np.inf, np.log(np.maximum(readings, LEAST_ON_LOG_SCALE))
        )
    return np.mod(readings, estimator.period[field]) if field in estimator.period else readings


def from_scale(estimator: Estimator, field: str, positions: Floats) -> Floats:
    """Positions on the scale of the smoothing, in the field's own units."""
    if field not in estimator.transform:
        return positions
    least, most = limits(estimator)[field]
    return np.exp(positions).clip(max(least, LEAST_ON_LOG_SCALE), most)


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
