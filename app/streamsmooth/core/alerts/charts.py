"""Drift: two-sided CUSUM charts of how each subgroup of rows departs from the long-run curve.

There is a chart for all rows, and one for each quartile of each axis. A regression's charts follow the
scaled residuals, and a density's the number of rows. Each is prewhitened by its own lag-1 correlation and
standardised by its own variance, so dependent data raise no more alarms than independent ones.

The long-run curve learns only from subgroups that turn out to be ordinary. So a change does not leak into it,
and the end of the change is not taken for another.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import (
    DRIFT,
    LONG_RUN,
    PENDING,
    PENDING_SUM,
    RECENT,
    RECENT_SUM,
    REFERENCE,
    Monitor,
)
from streamsmooth.jit.decorators import compiled, inlined

SUBGROUP = 100
"""Rows to one point of a chart: enough for their mean to be normal, and to outlast most dependence."""

# The CUSUM, in a chart's standard deviations. These give about 0.15 false alarms in 100,000 rows.
START = 6.5
END = 3
_ALLOWANCE = 0.75  # half of the shift that is found soonest
_CLIP = 2.5  # so that an alarm takes at least four subgroups, and one burst raises none
_CAP = 10  # so that a long drift is over as soon as a short one
_CALM = 1.5  # while all charts are below this, the long-run curve learns at once

# In subgroups.
_LEARNING = 10  # before a chart's variance is good enough to judge by
_PATIENCE = 12  # after which rows are learnt from, though a chart is not yet calm
MEMORY = 200  # of the variances and the long-run curve, which so follow the seasons

_LARGEST_SQUARE = 9  # in variances: three deviations, so that a burst does not blunt the chart
_MOST_CORRELATION = 0.9  # whitening by more would take out a lasting shift as well
_LEAST_VARIANCE = 0.7  # independent rows give at least 1, and a lower estimate is chance
RECENT_SHARE = 0.7  # kept at each subgroup: the recent curve spans about as many as an alarm takes
_PRIOR_ROWS = 2  # so that one row does not move the long-run curve all the way at an empty target


@inlined
def excess(count: float, share: float) -> float:
    """How far a count of a subgroup's rows exceeds its usual share, in binomial standard deviations."""
    return float((count - SUBGROUP * share) / np.sqrt(SUBGROUP * share * (1 - share) + 0.5))


@inlined
def _statistic(monitor: Monitor, chart: int, regression: bool) -> float:
    """A subgroup's point on a chart: its standardised sum of residuals, or excess of rows."""
    count = monitor["counts"][chart]
    if regression:
        return float(monitor["sums"][chart] / np.sqrt(count))
    return excess(count, monitor["reference_counts"][chart] / monitor["reference_counts"][0])


@inlined
def step_chart(monitor: Monitor, chart: int, now: float) -> None:
    """Add a point to a chart's CUSUMs, and learn its variance from the point unless they are high."""
    steps = monitor["steps"][chart]
    last = monitor["last"][chart]
    cusums = monitor["cusums"]
    variance = monitor["variance"][chart]
    whitened_variance = monitor["whitened_variance"][chart]
    # Whitening costs most of a chart's power, so only the correlation that is beyond doubt is taken out.
    correlation = monitor["covariance"][chart] / max(variance, _LEAST_VARIANCE) - 2 / np.sqrt(steps + 1)
    whitened = now - min(max(correlation, 0), _MOST_CORRELATION) * last
    most = np.inf
    if steps >= _LEARNING:
        deviation = np.sqrt(max(whitened_variance, _LEAST_VARIANCE) * (1 + 2 / steps))
        z = min(max(whitened / deviation, -_CLIP), _CLIP)
        cusums[0, chart] = min(max(cusums[0, chart] + z - _ALLOWANCE, 0), _CAP)
        cusums[1, chart] = min(max(cusums[1, chart] - z - _ALLOWANCE, 0), _CAP)
        most = _LARGEST_SQUARE * max(variance, _LEAST_VARIANCE)
    if max(cusums[0, chart], cusums[1, chart]) < END:
        share = 1 / min(steps + 1, MEMORY)
        monitor["variance"][chart] += share * (min(now * now, most) - variance)
        monitor["covariance"][chart] += share * (min(now * last, most) - monitor["covariance"][chart])
        monitor["whitened_variance"][chart] += share * (min(whitened * whitened, most) - whitened_variance)
        monitor["steps"][chart] += 1
    monitor["last"][chart] = now


@inlined
def _learn(monitor: Monitor, columns: Floats) -> None:
    """Let the long-run curve take in the pending rows. It remembers `MEMORY` subgroups."""
    kept = min(1.0, MEMORY * SUBGROUP / (monitor["reference_counts"][0] + monitor["pending_counts"][0]))
    for target in range(columns.shape[0]):
        rows = columns[target, REFERENCE] + columns[target, PENDING]
        columns[target, LONG_RUN] += columns[target, PENDING_SUM] / (rows + _PRIOR_ROWS)
        columns[target, REFERENCE] = kept * rows
    for chart, pending in enumerate(monitor["pending_counts"][:]):
        monitor["reference_counts"][chart] = kept * (monitor["reference_counts"][chart] + pending)


@compiled
def end_subgroup(monitor: Monitor, columns: Floats, axes: int, regression: bool) -> None:
    """Move the charts on. Every subgroup is an alert from when one passes START until all are below END."""
    highest = 0.0
    for chart in range(1 + 4 * axes):
        # A density's chart of all rows is constant, and the others need a first subgroup to compare with.
        has_statistic = monitor["counts"][chart] > 0 if regression else chart > 0 and monitor["subgroups"] > 0
        if has_statistic:
            step_chart(monitor, chart, _statistic(monitor, chart, regression))
        highest = max(highest, monitor["cusums"][0, chart], monitor["cusums"][1, chart])
        monitor["pending_counts"][chart] += monitor["counts"][chart]
        monitor["sums"][chart] = monitor["counts"][chart] = 0
    monitor["subgroups"] += 1
    monitor["recent_rows"] = RECENT_SHARE * (monitor["recent_rows"] + SUBGROUP)
    monitor["in_subgroup"] = 0
    monitor["unlearnt"] += 1
    was_alarmed = monitor["alarmed"] > 0
    monitor["alarmed"] = monitor["alarmed"] + 1 if highest > (END if was_alarmed else START) else 0
    alert = was_alarmed or monitor["alarmed"] > 0
    ordinary = not alert and (highest < _CALM or (monitor["unlearnt"] >= _PATIENCE and highest < END))
    monitor["alert"] |= DRIFT * alert
    if ordinary:
        _learn(monitor, columns)
    if ordinary or alert:
        monitor["unlearnt"] = 0
        for chart in range(1 + 4 * axes):
            monitor["pending_counts"][chart] = 0
    for target in range(columns.shape[0]):
        columns[target, RECENT] *= RECENT_SHARE
        columns[target, RECENT_SUM] *= RECENT_SHARE
        if ordinary or alert:
            columns[target, PENDING] = columns[target, PENDING_SUM] = 0
