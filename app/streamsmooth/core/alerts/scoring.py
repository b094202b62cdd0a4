"""Scores each arriving row: how outlying it is, and what it adds to the drift charts.

A regression's outlyingness is the residual over the local mean of absolute residuals, and a density's is its
peak over its value at the row. Past rows' outlyingness sets the threshold, so no law of the noise is assumed.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import SUBGROUP, end_subgroup
from streamsmooth.core.alerts.monitor import (
    ANOMALY,
    BINS,
    BINS_AN_OCTAVE,
    COLUMNS,
    FIRST_OCTAVE,
    LONG_RUN,
    MONITOR_SIZE,
    PENDING,
    PENDING_SUM,
    RECENT,
    RECENT_SUM,
    RESIDUAL_COUNT,
    RESIDUAL_SUM,
    SPREAD,
    VALUE,
    Monitor,
)
from streamsmooth.core.alerts.watermark import is_backfilling
from streamsmooth.core.sorting import count_before
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.layout import BUFFER_AT
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, monitor_columns_of, monitor_of
from streamsmooth.core.targets.mesh import Mesh, count_targets
from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.indices import index_from
from streamsmooth.jit.views import part_of

# Anomalies enter the histogram at no more than so many times the rate, and so many at once. Chance stays
# within both, and a fault does not.
_ADMITTED = 4
_LARGEST_CLUSTER = 15
# And at no more than so many times the threshold. A density's outlyingness has by far the longer tail.
_REGRESSION_CAP = 1.3
_DENSITY_CAP = 4.0
_EMPTY = 1e-3  # of the peak: where a density is less, rows are ranked by their distance from the bulk
_LEAST_WIDTH = 1e-6  # of an axis's extent, in place of an interquartile range of 0
# In spreads, the most that one row adds to a spread and to a chart, so that an outlier moves neither.
_LARGEST_RESIDUAL = 8
_LARGEST_DEPARTURE = 5
_BIN_IN_OCTAVE = (np.log2(1 + (np.arange(256) + 0.5) / 256) * BINS_AN_OCTAVE).astype(np.uint8)
"""By the first eight bits of a float's fraction."""


@inlined
def _at(state: Floats, index: int) -> float:
    """A number of the state, by an unsigned index, which spares the test for a negative one."""
    return float(state[np.uint64(index)])


@inlined
def _bracket(state: Floats, first: int, intervals: int, x: float) -> tuple[int, float]:
    """The interval that holds x, and how far along it x is. On an even lattice the first guess is right."""
    guess = (x - _at(state, first)) * (intervals / (_at(state, first + intervals) - _at(state, first)))
    left = first + index_from(guess, intervals)
    if not _at(state, left) <= x <= _at(state, left + 1):
        left = first + count_before(part_of(state, first + 1, (intervals - 1,)), x, True)
    return left - first, (x - _at(state, left)) * (1 / (_at(state, left + 1) - _at(state, left)))


@inlined
def _look_up(state: Floats, rules: Rules, row: int) -> tuple[int, float, bool]:
    """For the row at this place in the state: where its nearest target's columns are, the curve's value
    at the row, and whether the row is on the grid.
    """
    header = header_of(state)
    target = header["monitor_at"] + MONITOR_SIZE
    stride = COLUMNS
    inside = True
    shares = (0.0, 0.0, 0.0, 0.0)
    steps = (0, 0, 0, 0)
    for axis in range(rules.axes - 1, -1, -1):
        first = header["positions_at"] + axis * header["position_capacity"]
        intervals = header["sizes"][np.uint64(axis)] - 1
        x = _at(state, row + axis)
        inside &= (_at(state, first) <= x) & (x <= _at(state, first + intervals))
        left, share = _bracket(state, first, intervals, x) if intervals else (0, 0.0)
        right = int(share > 0.5)  # arithmetic, since a branch on it would be wrong half the time
        target += (left + right) * stride
        shares = abs(share - right), shares[0], shares[1], shares[2]
        steps = stride * (intervals > 0) * (1 - 2 * right), steps[0], steps[1], steps[2]
        stride *= intervals + 1
    nearest = value = _at(state, target + VALUE)
    for axis in range(rules.axes):
        rise = _at(state, target + steps[axis] + VALUE) - nearest
        value += 0.0 if np.isnan(rise) else rise * shares[axis]
    return target, value, inside


@inlined
def _bin_of(outlyingness: float) -> np.uint64:
    """The histogram's bin for an outlyingness. Its logarithm is read off the float's bits, for speed."""
    bits = np.float64(outlyingness).view(np.int64)
    index = ((bits >> 52) - 1023 - FIRST_OCTAVE) * BINS_AN_OCTAVE + _BIN_IN_OCTAVE[
        np.uint64(bits >> 44 & 0xFF)
    ]
    return np.uint64(index_from(index, BINS))


@inlined
def _rank(monitor: Monitor, outlyingness: float, rate: float, cap: float, late: bool) -> None:
    """Flag a row if it is beyond the threshold, and add it to the histogram unless it is late.

    Anomalies are capped there in size and number, so that a fault does not blind the stream.
    """
    anomalous = outlyingness > monitor["threshold"]
    monitor["outlyingness"] = outlyingness
    monitor["alert"] |= ANOMALY * anomalous
    if late:
        return
    monitor["spent"] = max(monitor["spent"] - _ADMITTED * rate, 0.0)
    if not anomalous or monitor["spent"] < _LARGEST_CLUSTER:
        monitor["spent"] += anomalous
        capped = min(outlyingness, cap * monitor["threshold"])
        monitor["histogram"][_bin_of(capped)] += 1


@inlined
def _remoteness(monitor: Monitor, mesh: Mesh, x: Floats) -> float:
    """One more than a row's distance from the median, in interquartile ranges."""
    quartiles = monitor["quartiles"]
    remoteness = 1.0
    for axis in range(mesh.positions.shape[0]):
        extent = mesh.positions[axis, mesh.sizes[axis] - 1] - mesh.positions[axis, 0]
        width = max(quartiles[axis, 2] - quartiles[axis, 0], _LEAST_WIDTH * extent, 1e-300)
        remoteness += abs(x[axis] - quartiles[axis, 1]) / width
    return remoteness


@inlined
def _chart(monitor: Monitor, axes: int, x: Floats, scaled: float) -> None:
    """Add a row's scaled departure to the chart of all rows, and to that of its quartile on each axis."""
    quartiles = monitor["quartiles"]
    sums = monitor["sums"]
    counts = monitor["counts"]
    sums[0] += scaled
    counts[0] += 1
    for axis in range(axes):
        chart = 1 + 4 * axis
        for quartile in range(3):
            chart += x[axis] > quartiles[axis, quartile]
        sums[chart] += scaled
        counts[chart] += 1
    monitor["in_subgroup"] += 1


@inlined
def score_latest_row(state: Floats, rules: Rules, late: bool) -> bool:
    """Score the last row in a warmed-up stream's buffer, and say whether it has raised an alert.

    A `late` row says nothing of how the stream is now, so the monitor learns nothing from it. It may be an
    anomaly, unless it is part of a backfill, for which today's curve is no measure.
    """
    at = BUFFER_AT + (header_of(state)["buffered"] - 1) * rules.columns
    monitor = monitor_of(state)
    if not monitor["on"] or (late and is_backfilling(header_of(state))):
        return False
    target, expected, inside = _look_up(state, rules, at)
    row = state[at:]
    columns = state[target:]
    scaled = 0.0
    monitor["seen"] += not late
    regression = rules.columns > rules.axes
    if regression:
        residual = row[rules.axes] - expected
        spread = columns[SPREAD]
        if not inside or np.isnan(residual):
            return False
        if not late:
            columns[RESIDUAL_SUM] += min(abs(residual), _LARGEST_RESIDUAL * spread)
            columns[RESIDUAL_COUNT] += 1
        if spread == np.inf:  # not yet known
            return False
        monitor["expected"] = expected
        monitor["spread"] = spread
        departure = residual + columns[VALUE] - columns[LONG_RUN]
        outlyingness = (rules.anomaly_side * residual if rules.anomaly_side else abs(residual)) / spread
        scaled = min(max(departure / spread, -_LARGEST_DEPARTURE), _LARGEST_DEPARTURE)
        if not late:
            columns[PENDING_SUM] += scaled * spread
            columns[RECENT_SUM] += departure
    else:
        monitor["expected"] = max(expected, 0.0) * inside
        remoteness = _remoteness(monitor, mesh_of(state, rules), row)
        outlyingness = monitor["peak"] / (monitor["expected"] + _EMPTY * monitor["peak"] / remoteness)
    if rules.anomaly_rate:
        cap = _REGRESSION_CAP if regression else _DENSITY_CAP
        _rank(monitor, outlyingness, rules.anomaly_rate, cap, late)
    if rules.drift and not late:
        columns[PENDING] += inside
        columns[RECENT] += inside
        _chart(monitor, rules.axes, row, scaled)
        if monitor["in_subgroup"] == SUBGROUP:
            targets = count_targets(mesh_of(state, rules))
            end_subgroup(monitor, monitor_columns_of(state, targets), rules.axes, regression)
    return bool(monitor["alert"])
