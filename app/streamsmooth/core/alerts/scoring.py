"""Judges each arriving row: how odd it is, and what it adds to the drift charts.

A regression's oddness is the residual over the local mean of absolute residuals, and a density's is its
peak over its value at the row. Past rows' oddness sets the threshold, so no law of the noise is assumed.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import CHUNK, end_chunk
from streamsmooth.core.alerts.monitor import (
    ANOMALY,
    BINS,
    BINS_AN_OCTAVE,
    COLUMNS,
    FIRST_OCTAVE,
    LONG_RUN,
    PENDING,
    PENDING_SUM,
    RECENT,
    RECENT_SUM,
    SIZED,
    SIZES,
    SPREAD,
    TALLY_SIZE,
    VALUE,
    Tally,
    columns_of,
    tally_of,
)
from streamsmooth.core.state.layout import Layout, header_of, mesh_of
from streamsmooth.core.targets.mesh import Mesh, count_of
from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.indices import index_from

_ADMITTED, _LARGEST_CLUSTER = 4, 15  # times the rate, and rows at once
_EMPTY = 1e-3  # of the peak: where a density is less, rows are ranked by their distance from the bulk
_BIN_IN_OCTAVE = (np.log2(1 + (np.arange(256) + 0.5) / 256) * BINS_AN_OCTAVE).astype(np.uint8)
_LARGEST_SIZE, _LARGEST_DRIFT = 8, 5  # in spreads: an outlier counts for no more


@inlined
def _at(state: Floats, index: int) -> float:
    """An unsigned index spares the test for a negative one."""
    return float(state[np.uint64(index)])


@inlined
def _bracket(state: Floats, first: int, intervals: int, x: float) -> tuple[int, float]:
    """The interval that holds x, and how far along it x is. On an even lattice the first guess is right."""
    guess = (x - _at(state, first)) * (intervals / (_at(state, first + intervals) - _at(state, first)))
    left = first + index_from(guess, intervals)
    if not _at(state, left) <= x <= _at(state, left + 1):
        left = first
        while intervals > 1:
            half = intervals >> 1
            left += half & -int(_at(state, left + half) <= x)
            intervals -= half
    return left - first, (x - _at(state, left)) * (1 / (_at(state, left + 1) - _at(state, left)))


@inlined
def _look_up(state: Floats, layout: Layout, row: int) -> tuple[int, float, bool]:
    """Where the nearest target's columns are, the value on the way to its neighbours, and if on the grid."""
    header, target, stride, inside = header_of(state), layout.watching.at + TALLY_SIZE, COLUMNS, True
    shares, steps = (0.0, 0.0, 0.0, 0.0), (0, 0, 0, 0)
    for axis in range(layout.axes - 1, -1, -1):
        first, intervals = layout.positions_at + axis * layout.positions, header["sizes"][np.uint64(axis)] - 1
        x = _at(state, row + axis)
        inside &= (_at(state, first) <= x) & (x <= _at(state, first + intervals))
        left, share = _bracket(state, first, intervals, x) if intervals else (0, 0.0)
        right = int(share > 0.5)  # arithmetic, since a branch on it would be wrong half the time
        target += (left + right) * stride
        shares = abs(share - right), shares[0], shares[1], shares[2]
        steps = stride * (intervals > 0) * (1 - 2 * right), steps[0], steps[1], steps[2]
        stride *= intervals + 1
    nearest = value = _at(state, target + VALUE)
    for axis in range(layout.axes):
        rise = _at(state, target + steps[axis] + VALUE) - nearest
        value += 0.0 if np.isnan(rise) else rise * shares[axis]
    return target, value, inside


@inlined
def _bin_of(oddness: float) -> np.uint64:
    """The logarithm comes from the float's exponent and the top of its fraction, which is quicker."""
    bits = np.float64(oddness).view(np.int64)
    index = ((bits >> 52) - 1023 - FIRST_OCTAVE) * BINS_AN_OCTAVE + _BIN_IN_OCTAVE[
        np.uint64(bits >> 44 & 0xFF)
    ]
    return np.uint64(index_from(index, BINS))


@inlined
def _rank(tally: Tally, oddness: float, rate: float, steepness: float) -> None:
    """Anomalies enter the histogram capped in size and number, so that a fault does not blind the stream."""
    odd, tally["oddness"] = oddness > tally["threshold"], oddness
    tally["alert"] |= ANOMALY * odd
    tally["spent"] = max(tally["spent"] - _ADMITTED * rate, 0.0)
    if not odd or tally["spent"] < _LARGEST_CLUSTER:
        tally["spent"] += odd
        capped = min(oddness, steepness * tally["threshold"])
        tally["histogram"][_bin_of(capped)] += 1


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
def judge(state: Floats, layout: Layout, at: int) -> bool:
    """Take in the row held `at` a place in a settled stream, and say whether it has raised an alert."""
    watching, tally = layout.watching, tally_of(state[layout.watching.at :])
    if not tally["on"]:
        return False
    target, expected, inside = _look_up(state, layout, at)
    row, columns, scaled = state[at:], state[target:], 0.0
    tally["seen"] += 1
    regression = layout.columns > layout.axes
    if regression:
        residual, spread = row[layout.axes] - expected, columns[SPREAD]
        if not inside or np.isnan(residual):
            return False
        columns[SIZES] += min(abs(residual), _LARGEST_SIZE * spread)
        columns[SIZED] += 1
        if spread == np.inf:  # not yet known
            return False
        tally["expected"], tally["spread"] = expected, spread
        departure = residual + columns[VALUE] - columns[LONG_RUN]
        oddness = (watching.side * residual if watching.side else abs(residual)) / spread
        scaled = min(max(departure / spread, -_LARGEST_DRIFT), _LARGEST_DRIFT)
        columns[PENDING_SUM] += scaled * spread
        columns[RECENT_SUM] += departure
    else:
        tally["expected"] = max(expected, 0.0) * inside
        remoteness = _remoteness(tally, mesh_of(state, header_of(state), layout), row)
        oddness = tally["peak"] / (tally["expected"] + _EMPTY * tally["peak"] / remoteness)
    if watching.rate:
        _rank(tally, oddness, watching.rate, 1.3 if regression else 4.0)
    if watching.drift:
        columns[PENDING] += inside
        columns[RECENT] += inside
        _chart(tally, layout.axes, row, scaled)
        if tally["in_chunk"] == CHUNK:
            targets = count_of(mesh_of(state, header_of(state), layout))
            end_chunk(tally, columns_of(state, watching, targets), layout.axes, regression)
    return bool(tally["alert"])
