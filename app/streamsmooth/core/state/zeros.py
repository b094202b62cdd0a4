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
    ]
)
ZEROS_SIZE = ZEROS.itemsize // 8
zeros_at_start = viewer(ZEROS)
