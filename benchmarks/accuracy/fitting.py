"""Runs the engine on one simulated stream."""

from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.engine.curve import Curve
from streamsmooth.engine.engine import Engine
from streamsmooth.engine.observations import Observations
from streamsmooth.settings.estimator import Estimator


def engine_for(axes: int = 1, regression: bool = True, **settings: Any) -> Engine:
    """An engine whose axes are named a, b, c and d."""
    fields = {"x": list("abcd"[:axes]), "y": "y" if regression else None}
    return Engine("simulated", Estimator.checked(fields | settings))


def one_stream(x: Floats, y: Floats | None = None) -> Observations:
    """Observations of the stream named all."""
    none, rows = np.empty(0), np.column_stack([x])
    return Observations(["all"], np.zeros(len(x), np.int32), rows, none if y is None else y, none)


def fitted(x: Floats, y: Floats | None = None, **settings: Any) -> Engine:
    """An engine that has folded these observations in."""
    observations = one_stream(x, y)
    engine = engine_for(observations.x.shape[1], y is not None, **settings)
    engine.fold(observations)
    return engine


def curve_of(x: Floats, y: Floats | None = None, **settings: Any) -> Curve:
    """The estimate from these observations."""
    return fitted(x, y, **settings).curve("all")


def targets_of(curve: Curve) -> Floats:
    """A curve's targets, one a row."""
    return np.column_stack(list(curve.points.values()))
