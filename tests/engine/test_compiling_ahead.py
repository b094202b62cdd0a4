"""A worker compiles before it joins its group, since compiling later would cost it its heartbeats."""

import subprocess
import sys

import pytest

# In a process of its own, where no other test has loaded anything.
PROGRAM = """
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from streamsmooth.engine.engine import Engine, compile_for
from streamsmooth.engine.observations import Observations
from streamsmooth.settings.estimator import Estimator

settings = Estimator.checked(SETTINGS)
engine = Engine("late", settings)
compile_for(settings)
Dispatcher._compile_for_args = lambda function, *_: sys.exit(f"{function} was not compiled ahead")
random, size = np.random.default_rng(0), (12_000, len(settings.x))
for x in (random.uniform(1, 2, size), random.lognormal(0, 1, size).cumsum(axis=0), np.ones(size)):
    name, y = str(len(engine.streams)), 3 + np.sin(x[:, 0]) + (np.arange(len(x)) > 8000)
    for rows in np.split(np.arange(len(x)), [1, 30, 777, 5000]):
        engine.fold(Observations([name], np.zeros(rows.size, np.int32), x[rows], y[rows], 1000.0 * rows))
        assert engine.curve(name).count == rows[-1] + 1
    engine.restore(name, engine.snapshot(name))
engine.expire(1)
"""


@pytest.mark.parametrize(
    "settings",
    [
        {"x": "a", "y": "y"},
        {"x": "a", "y": "y", "intervals": "simultaneous", "period": {"a": 360}},
        {"x": "a", "y": "y", "bandwidth": "global"},
        {"x": "a"},
        {"x": "a", "y": "y", "quantiles": [0.1, 0.9], "half_life": 3000},
        {"x": "a", "y": "y", "bandwidth": "per-window", "window": 500, "tolerance": 0.1},
        {"x": ["a", "b"], "y": "y", "half_life": "1h", "anomalies": 0.001, "drift": True, "grid": 8},
        {"x": "a", "y": "y", "bandwidth": 0.5, "points": [1.5], "transform": {"a": "log"}},
        {"x": "a", "quantiles": [0.5], "half_life": 1000, "anomalies": 0.001},
        {"x": ["a", "b"], "period": {"a": 360}, "bounds": {"b": [0, 1e9]}, "grid": 8},
    ],
    ids=str,
)
def test_nothing_is_left_to_compile(settings):
    program = PROGRAM.replace("SETTINGS", repr(settings))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
