"""The record that a density with a log axis keeps of its zeros. `core.zeros` fills it."""

from typing import Any, TypeAlias

import numpy as np

from streamsmooth.core.state.header import HEADER
from streamsmooth.jit.views import viewer

Zeros: TypeAlias = Any
"""A view of one `ZEROS` record, whose fields can be read and assigned by name."""

ZEROS = np.dtype(
    [
        ("count", "<i8"),
        # With a half-life or `weight`
        ("weight", "<f8"),  # of the zeros, each counted as far as it is remembered
        ("whole_weight", "<f8"),  # of all observations
        ("whole_squares", "<f8"),  # of their weights
        ("clock", HEADER["clock"]),  # of those weights
        # With anomalies or drift
        ("alert", "<i8"),  # as the monitor's
        ("rarity", "<f8"),  # the zeros' long-run share, just before the latest zero
        ("in_subgroup", "<i8"),
        ("subgroup_zeros", "<f8"),
        ("reference_rows", "<f8"),
        ("reference_share", "<f8"),
        ("recent_share", "<f8"),
        ("alarmed", "<i8"),
        ("drifting", "<i8"),
        # One drift chart, in the fields that the monitor has for each of its own
        *((field, "<f8", (1,)) for field in ("steps", "last", "variance", "covariance", "whitened_variance")),
        ("cusums", "<f8", (2, 1)),
    ]
)
ZEROS_SIZE = ZEROS.itemsize // 8
zeros_at_start = viewer(ZEROS)
