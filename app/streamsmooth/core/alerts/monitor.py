"""What a stream keeps in order to find anomalies and drift, and how it follows the fit.

Rows are judged as they arrive, against the fit's values as they stood at a recent window boundary.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import portable
from streamsmooth.jit.views import part_of, viewer

Tally: TypeAlias = Any
CHARTS = 1 + 4 * 4
"""One for all rows, then one for each quartile of each axis."""
BINS, BINS_AN_OCTAVE, FIRST_OCTAVE = 256, 8, -8
ANOMALY, DRIFT = 1, 2
_BY_CHART = ("<f8", (CHARTS,))
TALLY = np.dtype(
    [
        ("on", "<i8"),
        ("alert", "<i8"),  # ANOMALY and DRIFT, from the row that raises them until they are reported
        ("seen", "<i8"),
        ("refreshed", "<i8"),  # how many had been seen at the last refresh
        ("peak", "<f8"),  # of a density
        ("threshold", "<f8"),  # the oddness above which a row is an anomaly
        ("expected", "<f8"),  # these three describe the latest row
        ("spread", "<f8"),
        ("oddness", "<f8"),
        ("spent", "<f8"),  # of the histogram's allowance for anomalies
        ("in_chunk", "<i8"),
        ("recent_rows", "<f8"),  # on the grid or off it
        ("chunks", "<i8"),
        ("unlearnt", "<i8"),  # chunks that the reference has not taken in
        ("alarmed", "<i8"),  # chunks since a chart passed its limit
        ("drifting", "<i8"),
        ("quartiles", "<f8", (4, 3)),
        ("sums", *_BY_CHART),
        ("counts", *_BY_CHART),
        ("pending_counts", *_BY_CHART),
        ("reference_counts", *_BY_CHART),
        ("steps", *_BY_CHART),
        ("last", *_BY_CHART),
        ("variance", *_BY_CHART),
        ("covariance", *_BY_CHART),
        ("whitened_variance", *_BY_CHART),
        ("cusums", "<f8", (2, CHARTS)),
        ("histogram", "<f8", (BINS,)),  # of past rows' oddness, on a log scale
    ]
)
TALLY_SIZE = TALLY.itemsize // 8
tally_of = viewer(TALLY)

# A target's columns. From SIZES on they are sums over the rows nearest to it.
VALUE, SPREAD, LONG_RUN, SIZES, SIZED, REFERENCE, PENDING, PENDING_SUM, RECENT, RECENT_SUM = range(10)
"""VALUE is the fit, and LONG_RUN the long-run curve. SIZES adds up the absolute residuals of SIZED rows.
REFERENCE, PENDING and RECENT count the rows that the long-run curve has, has not yet, and saw last."""
COLUMNS = RECENT_SUM + 1


class Watching(NamedTuple):
    """An estimator's settings for both."""

    rate: float
    """The share of rows to flag; 0 for none."""
    side: int
    """-1 for below, 1 for above and 0 for both."""
    drift: bool
    at: int
    """Where the tally starts in a stream's state. The targets' columns follow it."""


@portable
def columns_of(state: Floats, watching: Watching, targets: int) -> Floats:
    """(targets, COLUMNS)."""
    start = watching.at + TALLY_SIZE
    return part_of(state, start, (targets, COLUMNS))
