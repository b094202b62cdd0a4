"""The monitor: what a stream keeps in order to find anomalies and drift.

Rows are scored as they arrive, against the fit's values as they stood at a recent window boundary.
"""

from typing import Any, TypeAlias

import numpy as np

from streamsmooth.jit.views import viewer

Monitor: TypeAlias = Any
"""A view of one `MONITOR` record, whose fields can be read and assigned by name."""

CHARTS = 1 + 4 * 4
"""Drift has one chart for all rows, then one for each quartile of up to four axes."""

# The histogram of outlyingness spans 2 ** -8 to 2 ** 24, in bins that are 9% wide.
BINS = 256
BINS_AN_OCTAVE = 8
FIRST_OCTAVE = -8

# The bits of the field "alert".
ANOMALY = 1
DRIFT = 2

_BY_CHART = ("<f8", (CHARTS,))

DRIFT_FIELDS = [
    ("in_subgroup", "<i8"),  # rows in the unfinished subgroup
    ("recent_rows", "<f8"),  # the weight behind the RECENT columns, on the grid or off it
    ("subgroups", "<i8"),
    ("unlearnt", "<i8"),  # subgroups that the reference has not taken in
    ("alarmed", "<i8"),  # subgroups since a chart passed its limit
    ("drifting", "<i8"),  # whether a drift has been reported as started
    ("quartiles", "<f8", (4, 3)),  # of each axis
    ("sums", *_BY_CHART),  # of the unfinished subgroup's scaled residuals
    ("counts", *_BY_CHART),  # of its rows
    ("pending_counts", *_BY_CHART),
    ("reference_counts", *_BY_CHART),
    ("steps", *_BY_CHART),  # subgroups from which the chart has learnt its variance
    ("last", *_BY_CHART),  # the previous subgroup's statistic
    ("variance", *_BY_CHART),
    ("covariance", *_BY_CHART),  # at lag 1
    ("whitened_variance", *_BY_CHART),
    ("cusums", "<f8", (2, CHARTS)),  # upward and downward
]
"""The fields of the drift charts, which are all 0 when the charts start."""

MONITOR = np.dtype(
    [
        ("on", "<i8"),
        ("alert", "<i8"),  # ANOMALY and DRIFT, from the row that raises them until they are reported
        ("seen", "<i8"),  # rows since the monitor started
        ("refreshed", "<i8"),  # how many had been seen at the last refresh
        ("peak", "<f8"),  # of a density
        ("threshold", "<f8"),  # the outlyingness above which a row is an anomaly
        ("expected", "<f8"),  # these three describe the latest row
        ("spread", "<f8"),
        ("outlyingness", "<f8"),
        ("spent", "<f8"),  # of the histogram's allowance for anomalies
        ("histogram", "<f8", (BINS,)),  # of past rows' outlyingness, on a log scale
        *DRIFT_FIELDS,
    ]
)
MONITOR_SIZE = MONITOR.itemsize // 8
monitor_at_start = viewer(MONITOR)

TARGET_COLUMNS = (
    "value",  # the fit
    "spread",  # the local mean of absolute residuals
    "long_run",  # the curve that drift is measured against
    # The rest are sums over the rows that are nearest to the target.
    "residual_sum",  # of absolute residuals
    "residual_count",
    "reference",  # the rows that the long-run curve has learnt from
    "pending",  # those that it may yet learn from
    "pending_sum",  # of their departures from it
    "recent",  # the last few subgroups' rows
    "recent_sum",  # of their departures
)
"""What the monitor keeps for each target."""
COLUMNS = len(TARGET_COLUMNS)
VALUE, SPREAD, LONG_RUN, RESIDUAL_SUM, RESIDUAL_COUNT, REFERENCE, PENDING, PENDING_SUM, RECENT, RECENT_SUM = (
    range(COLUMNS)
)
