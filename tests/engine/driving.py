"""Drives an engine with plain arrays."""

import numpy as np

from streamsmooth.engine.engine import Engine
from streamsmooth.engine.observations import Observations
from streamsmooth.settings.estimator import Estimator


def engine_for(axes=1, regression=True, **settings):
    fields = {"x": list("abcd"[:axes]), "y": "y" if regression else None}
    return Engine("test", Estimator.checked(fields | settings))


def batch(x, y=None, stream=None, names=("all",)):
    x = np.asarray(x, float).reshape(len(x), -1) if len(x) else np.empty((0, 1))
    stream = np.zeros(len(x), np.int32) if stream is None else stream
    return Observations(list(names), stream, x, np.empty(0) if y is None else np.asarray(y, float), np.empty(0))


def fitted(x, y=None, **settings):
    engine = engine_for(np.reshape(x, (len(x), -1)).shape[1], y is not None, **settings)
    engine.fold(batch(x, y))
    return engine


def curve_of(x, y=None, **settings):
    return fitted(x, y, **settings).curve("all")


def targets_of(curve):
    return np.column_stack(list(curve.points.values()))
