"""No value makes compiled code read or write outside an array."""

import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.accuracy.fitting import curve_of
from tests.manual import ROOT

STRAY_INDICES = """
import numpy as np
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.lanes import total
from streamsmooth.jit.views import part_of
from streamsmooth.jit.vectors import vectors_of

@compiled
def read(numbers, row, start):
    return total((vectors_of(numbers) + 1)[row]) + part_of(numbers, start, (2, 3))[0, 0]

for row, start in [(0, 10), (1, 10), (-1, 10), (0, 11), (0, -1)]:
    try:
        print(read(np.ones(16), row, start))
    except IndexError:
        print("refused")
"""


def with_bounds_checks(*arguments):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_checks_reach_rows_of_lanes_and_views(tmp_path):
    (tmp_path / "program.py").write_text(STRAY_INDICES)
    assert with_bounds_checks(tmp_path / "program.py") == ["9.0", *["refused"] * 4]


@pytest.mark.timeout(600)  # the whole engine is compiled again
def test_extreme_values_index_nothing_out_of_bounds_and_set_no_stream_aside():
    assert with_bounds_checks("-m", "tests.engine.dirty.extremes") == ["1100 cases"]


@pytest.mark.parametrize("far", [2.0**64, 1e30, -1e99])
def test_far_values_an_ulp_apart_leave_the_density_of_the_rest(far):
    random = np.random.default_rng(0)
    ordinary, twins = random.normal(20, 2, 95), far + np.spacing(far) * np.array([1, 0, 0, 2, 1])
    curve = curve_of(np.r_[twins, ordinary])
    assert np.trapezoid(curve.band.value, curve.points["a"]) == pytest.approx(0.95, abs=0.01)
    assert curve.mass_outside == pytest.approx(0.05)
    assert abs(curve.points["a"][curve.band.value.argmax()] - 20) < 2
