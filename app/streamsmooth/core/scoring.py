"""Judges each arriving row: how odd it is, and what it adds to the drift charts.

A regression's oddness is the residual over the local mean of absolute residuals, and a density's is its
peak over its value at the row. Past rows' oddness sets the threshold, so no law of the noise is assumed.
"""

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.charts import CHUNK, end_chunk
from streamsmooth.core.compiling import inlined
from streamsmooth.core.state import Layout, header_of, mesh_of
from streamsmooth.core.targets import Mesh, count_of
from streamsmooth.core.watch import (
    ANOMALY,
    BINS,
    BINS_AN_OCTAVE,
    FIRST_OCTAVE,
    LONG_RUN,
    PENDING,
    PENDING_SUM,
    RECENT,
    RECENT_SUM,
    SIZED,
    SIZES,
    SPREAD,
    VALUE,
    Tally,
    columns_of,
    tally_of,
)

_ADMITTED, _LARGEST_CLUSTER = 4, 15  # times the rate, and rows at once
_EMPTY = 1e-3  # of the peak: where a density is less, rows are ranked by their distance from the bulk
_LARGEST_SIZE, _LARGEST_DRIFT = 8, 5  # in spreads: an outlier counts for no more


@inlined
def _bracket(along: Floats, intervals: int, x: float) -> tuple[int, float]:
    """The interval that holds x, and how far along it x is. On an even lattice the first guess is right."""
    guess = (x - along[0]) / (along[np.uint64(intervals)] - along[0]) * intervals
    left = np.uint64(min(max(guess, 0), intervals - 1))
    if not along[left] <= x <= along[left + np.uint64(1)]:
        left = np.uint64(0)
        while intervals > 1:
            half = intervals >> 1
            left += np.uint64(half & -np.int64(along[left + np.uint64(half)] <= x))
            intervals -= half
    return int(np.int64(left)), (x - along[left]) / (along[left + np.uint64(1)] - along[left])


@inlined
def _look_up(mesh: Mesh, columns: Floats, x: Floats) -> tuple[int, float, bool]:
    """The nearest target, the value on the way from it to its neighbours, and whether x is on the grid."""
    target, stride, inside, shares, steps = 0, 1, True, (0.0, 0.0, 0.0, 0.0), (0, 0, 0, 0)
    for axis in range(mesh.positions.shape[0] - 1, -1, -1):
        along, intervals = mesh.positions[axis], mesh.sizes[axis] - 1
        inside &= (along[0] <= x[axis]) & (x[axis] <= along[intervals])
        left, share = _bracket(along, intervals, x[axis]) if intervals else (0, 0.0)
        right = int(share > 0.5)  # arithmetic, since a branch on it would be wrong half the time
        target += (left + right) * stride
        shares = abs(share - right), shares[0], shares[1], shares[2]
        steps = stride * (intervals > 0) * (1 - 2 * right), steps[0], steps[1], steps[2]
        stride *= intervals + 1
    nearest = value = columns[target, VALUE]
    for axis in range(mesh.positions.shape[0]):
        rise = columns[target + steps[axis], VALUE] - nearest
        value += 0.0 if np.isnan(rise) else rise * shares[axis]
    return target, value, inside


@inlined
def _rank(tally: Tally, oddness: float, rate: float, steepness: float) -> None:
    """Anomalies enter the histogram capped in size and number, so that a fault does not blind the stream."""
    odd, tally["oddness"] = oddness > tally["threshold"], oddness
    tally["alert"] |= ANOMALY * odd
    tally["spent"] = max(tally["spent"] - _ADMITTED * rate, 0.0)
    if not odd or tally["spent"] < _LARGEST_CLUSTER:
        tally["spent"] += odd
        capped = min(oddness, steepness * tally["threshold"])
        octaves = np.log2(capped) - FIRST_OCTAVE if capped > 0 else 0.0
        tally["histogram"][int(min(max(octaves * BINS_AN_OCTAVE, 0), BINS - 1))] += 1


@inlined
def _remoteness(tally: Tally, mesh: Mesh, x: Floats) -> float:
    """One more than the distance from the median, in interquartile ranges."""
    quartiles, remoteness = tally["quartiles"], 1.0
    for axis in range(mesh.positions.shape[0]):
        extent = mesh.positions[axis, mesh.sizes[axis] - 1] - mesh.positions[axis, 0]
        width = max(quartiles[axis, 2] - quartiles[axis, 0], 1e-6 * extent, 1e-300)
        remoteness += abs(x[axis] - quartiles[axis, 1]) / width
    return remoteness


@inlined
def _chart(tally: Tally, axes: int, x: Floats, scaled: float) -> None:
    quartiles, sums, counts = tally["quartiles"], tally["sums"], tally["counts"]
    sums[0] += scaled
    counts[0] += 1
    for axis in range(axes):
        chart = (
            1
            + 4 * axis
            + (x[axis] > quartiles[axis, 0])
            + (x[axis] > quartiles[axis, 1])
            + (x[axis] > quartiles[axis, 2])
        )
        sums[chart] += scaled
        counts[chart] += 1
    tally["in_chunk"] += 1


@inlined
def judge(state: Floats, layout: Layout, row: Floats) -> bool:
    """Take in a row of a settled stream, and say whether it has raised an alert."""
    watching, tally = layout.watching, tally_of(state[layout.watching.at :])
    if not tally["on"]:
        return False
    mesh = mesh_of(state, header_of(state), layout)
    columns, scaled = columns_of(state, watching, count_of(mesh)), 0.0
    target, expected, inside = _look_up(mesh, columns, row)
    tally["seen"] += 1
    regression = layout.columns > layout.axes
    if regression:
        residual, spread = row[layout.axes] - expected, columns[target, SPREAD]
        if not inside or np.isnan(residual):
            return False
        columns[target, SIZES] += min(abs(residual), _LARGEST_SIZE * spread)
        columns[target, SIZED] += 1
        if spread == np.inf:  # not yet known
            return False
        tally["expected"], tally["spread"], departure = (
            expected,
            spread,
            residual + columns[target, VALUE] - columns[target, LONG_RUN],
        )
        oddness = (watching.side * residual if watching.side else abs(residual)) / spread
        scaled = min(max(departure / spread, -_LARGEST_DRIFT), _LARGEST_DRIFT)
        columns[target, PENDING_SUM] += scaled * spread
        columns[target, RECENT_SUM] += departure
    else:
        tally["expected"] = max(expected, 0.0) * inside
        oddness = tally["peak"] / (tally["expected"] + _EMPTY * tally["peak"] / _remoteness(tally, mesh, row))
    if watching.rate:
        _rank(tally, oddness, watching.rate, 1.3 if regression else 4.0)
    if watching.drift:
        columns[target, PENDING] += inside
        columns[target, RECENT] += inside
        _chart(tally, layout.axes, row, scaled)
        if tally["in_chunk"] == CHUNK:
            end_chunk(tally, columns, layout.axes, regression)
    return bool(tally["alert"])
