"""Drift: two-sided CUSUM charts of how each chunk of rows departs from the long-run curve.

There is a chart for all rows, and one for each quartile of each axis. A regression's charts follow the
scaled residuals, and a density's the number of rows. Each is prewhitened by its own lag-1 correlation and
standardised by its own variance, so dependent data raise no more alarms than independent ones.

The long-run curve learns only from chunks that turn out to be ordinary. So a change does not leak into it,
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
    Tally,
)
from streamsmooth.jit.decorators import compiled, inlined

CHUNK = 100
START, END = 6.5, 3
_ALLOWANCE, _CLIP, _CAP, _CALM = 0.75, 2.5, 10, 1.5
_LEARNING, _PATIENCE, _MEMORY = 10, 12, 200  # chunks
_LARGEST_SQUARE = 9  # in variances
_MOST_CORRELATION = 0.9
_LEAST_VARIANCE = 0.7
_RECENT_SHARE = 0.7
_PRIOR_ROWS = 2


@inlined
def _statistic(tally: Tally, chart: int, regression: bool) -> float:
    count = tally["counts"][chart]
    if regression:
        return float(tally["sums"][chart] / np.sqrt(count))
    share = tally["reference_counts"][chart] / tally["reference_counts"][0]
    return float((count - CHUNK * share) / np.sqrt(CHUNK * share * (1 - share) + 0.5))


@inlined
def _step(tally: Tally, chart: int, now: float) -> None:
    steps, last, cusums = tally["steps"][chart], tally["last"][chart], tally["cusums"]
    variance, whitened_variance = tally["variance"][chart], tally["whitened_variance"][chart]
    # Whitening costs most of a chart's power, so only the correlation that is beyond doubt is taken out.
    correlation = tally["covariance"][chart] / max(variance, _LEAST_VARIANCE) - 2 / np.sqrt(steps + 1)
    whitened, most = now - min(max(correlation, 0), _MOST_CORRELATION) * last, np.inf
    if steps >= _LEARNING:
        deviation = np.sqrt(max(whitened_variance, _LEAST_VARIANCE) * (1 + 2 / steps))
        z = min(max(whitened / deviation, -_CLIP), _CLIP)
        cusums[0, chart] = min(max(cusums[0, chart] + z - _ALLOWANCE, 0), _CAP)
        cusums[1, chart] = min(max(cusums[1, chart] - z - _ALLOWANCE, 0), _CAP)
        most = _LARGEST_SQUARE * max(variance, _LEAST_VARIANCE)
    if max(cusums[0, chart], cusums[1, chart]) < END:
        share = 1 / min(steps + 1, _MEMORY)
        tally["variance"][chart] += share * (min(now * now, most) - variance)
        tally["covariance"][chart] += share * (min(now * last, most) - tally["covariance"][chart])
        tally["whitened_variance"][chart] += share * (min(whitened * whitened, most) - whitened_variance)
        tally["steps"][chart] += 1
    tally["last"][chart] = now


@inlined
def _learn(tally: Tally, columns: Floats) -> None:
    """Let the long-run curve take in the pending rows. It remembers `_MEMORY` chunks."""
    kept = min(1.0, _MEMORY * CHUNK / (tally["reference_counts"][0] + tally["pending_counts"][0]))
    for target in range(columns.shape[0]):
        rows = columns[target, REFERENCE] + columns[target, PENDING]
        columns[target, LONG_RUN] += columns[target, PENDING_SUM] / (rows + _PRIOR_ROWS)
        columns[target, REFERENCE] = kept * rows
    for chart, pending in enumerate(tally["pending_counts"][:]):
        tally["reference_counts"][chart] = kept * (tally["reference_counts"][chart] + pending)


@compiled
def end_chunk(tally: Tally, columns: Floats, axes: int, regression: bool) -> None:
    """Move the charts on. Every chunk is an alert from when one passes START until all are below END."""
    highest = 0.0
    for chart in range(1 + 4 * axes):
        if tally["counts"][chart] if regression else chart and tally["chunks"]:
            _step(tally, chart, _statistic(tally, chart, regression))
        highest = max(highest, tally["cusums"][0, chart], tally["cusums"][1, chart])
        tally["pending_counts"][chart] += tally["counts"][chart]
        tally["sums"][chart] = tally["counts"][chart] = 0
    tally["chunks"] += 1
    tally["recent_rows"] = _RECENT_SHARE * (tally["recent_rows"] + CHUNK)
    tally["in_chunk"], tally["unlearnt"] = 0, tally["unlearnt"] + 1
    was_alarmed = tally["alarmed"] > 0
    tally["alarmed"] = tally["alarmed"] + 1 if highest > (END if was_alarmed else START) else 0
    alert = was_alarmed or tally["alarmed"] > 0
    ordinary = not alert and (highest < _CALM or (tally["unlearnt"] >= _PATIENCE and highest < END))
    tally["alert"] |= DRIFT * alert
    if ordinary:
        _learn(tally, columns)
    if ordinary or alert:
        tally["unlearnt"] = 0
        for chart in range(1 + 4 * axes):
            tally["pending_counts"][chart] = 0
    for target in range(columns.shape[0]):
        columns[target, RECENT] *= _RECENT_SHARE
        columns[target, RECENT_SUM] *= _RECENT_SHARE
        if ordinary or alert:
            columns[target, PENDING] = columns[target, PENDING_SUM] = 0
