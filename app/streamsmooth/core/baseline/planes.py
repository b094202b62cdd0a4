"""A region's plane and spreads, which no wild y can move far.

The plane is Huber's: least squares on a y that is first drawn in to within two scales of the plane so far.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.baseline.distribution_functions import RESIDUAL_CUTS, add_to_distribution
from streamsmooth.core.baseline.layout import (
    ADVANCE,
    ADVANCING,
    BEND,
    COVARIANCE_Y,
    COVARIANCES,
    CUTS,
    MEAN,
    MIDDLE,
    PIVOT,
    SEEDS,
    SLOPE,
    WIDTH,
    Region,
)
from streamsmooth.jit.decorators import borrowing
from streamsmooth.jit.views import on_stack

_HUBER = 2.0  # scales, or about 1.4 deviations: as good as a mean on normal noise, within 5%
_SCALE_GROWTH = 1.1  # with _HUBER, the scale grows only when nearly half of the rows are far off
_LARGEST_RESIDUAL = 4.0  # spreads: the most that one row adds to a spread
# A plane starts again from seeds after so many rows in a row, so many scales away, if it is unproven.
_LOST_ROWS = 6
_LOST = 6.0
_EARLY_ROWS = 32  # which count less, since the plane that drew them in was poor
_SPREAD_PRIOR = 8  # rows' worth that the spreads have when the moments start
_ROUNDING = 1e-11  # of y: a residual of rounding alone is then a tiny part of a spread
_GRAINS = 0.25  # the least spread of values that come in steps, such as counts
_RIDGE = 1e-13  # keeps a slope finite along an axis that repeats another
_INSIDE = 0.8  # about the share of the rows that are not drawn in
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # the fractions of its multiples are as even as any
_FURTHEST_SQUARE = 4.0  # variances of x: the parabola is flat beyond, so that one far row shows no bend


@borrowing
def gain_of(weight: float) -> float:
    """A new row's share in a running mean of rows of this weight. The first has it all."""
    return (2 * _EARLY_ROWS + weight) / ((_EARLY_ROWS + weight) * (weight + 2))


@borrowing
def has_plane(region: Region) -> bool:
    """Whether a region has had enough rows beside its atom to say where they lie."""
    return bool(region["seeded"] == SEEDS)


@borrowing
def plane_at(region: Region, by_axis: Floats, row: Floats, axes: int) -> float:
    """The height of a region's plane at a row's x."""
    height = region["level"]
    for axis in range(axes):
        height += by_axis[axis, SLOPE] * (row[axis] - by_axis[axis, PIVOT])
    return float(height)


@borrowing
def _least_spread(region: Region, height: float) -> float:
    return float(_GRAINS * region["grain"] + _ROUNDING * (abs(height) + abs(region["level"])) + 1e-300)


@borrowing
def spread_of(region: Region, side: int, height: float) -> float:
    """The unit of the residuals on one side of a plane that has this height."""
    return float(max(region["spreads"][np.uint64(side)], _least_spread(region, height)))


@borrowing
def jittered_score(region: Region, residual: float, height: float, row_number: int) -> float:
    """A residual in spreads, first moved by up to half a grain.

    That spreads out values that come in steps, such as counts, so that no rank leaps as the plane moves.
    """
    turn = row_number * _GOLDEN_RATIO
    residual += region["grain"] * (turn - np.floor(turn) - 0.5)
    return float(residual / spread_of(region, int(residual > 0), height))


@borrowing
def _forget_ranks(region: Region) -> None:
    """Forget the past residuals, which say nothing of those from a quite different plane."""
    region["ranked"] = region["lag"] = 0.0
    for cut in range(CUTS):
        region["below"][cut] = 0.0


@borrowing
def restart_moments(region: Region, by_axis: Floats, axes: int, rows: int) -> None:
    """Forget the moments and the past residuals. The plane stays as it is for so many rows."""
    _forget_ranks(region)
    region["fitted"] = 0.0
    region["drawn_in"] = 0
    region["unsolved"] = rows
    for axis in range(axes):
        by_axis[axis, BEND] = 0.0


@borrowing
def halve_moments(region: Region, by_axis: Floats, axes: int, across: int, side: int) -> None:
    """Restate the moments as those of rows that lie on the plane, evenly over one half of their region."""
    region["fitted"] /= 2
    region["mean_y"] = region["level"]
    for axis in range(axes):
        width = by_axis[axis, WIDTH]  # a quarter of the range, if the rows are even
        by_axis[axis, MEAN] = by_axis[axis, MIDDLE] + (axis == across) * (2 * side - 1) * width
        variance = (width if axis == across else 2 * width) ** 2 / 3
        for other in range(axes):
            by_axis[axis, COVARIANCES + other] = variance * (other == axis)
        by_axis[axis, COVARIANCE_Y] = variance * by_axis[axis, SLOPE]
        by_axis[axis, BEND] = 0.0
        region["mean_y"] += by_axis[axis, SLOPE] * (by_axis[axis, MEAN] - by_axis[axis, PIVOT])


@borrowing
def add_seed(region: Region, by_axis: Floats, y: float, axes: int) -> None:
    """Take one of a region's first values of y. With the last, it gets a flat plane and wide spreads."""
    seeds = region["seeds"]
    at = region["seeded"]
    while at > 0 and seeds[at - 1] > y:
        seeds[at] = seeds[at - 1]
        at -= 1
    seeds[at] = y
    region["seeded"] += 1
    if has_plane(region):
        region["level"] = seeds[SEEDS // 2]
        region["scale"] = region["spreads"][0] = region["spreads"][1] = seeds[SEEDS - 2] - seeds[1]
        for axis in range(axes):
            by_axis[axis, SLOPE] = 0.0
        restart_moments(region, by_axis, axes, 4 * (axes + 1))  # four rows to a coefficient


@borrowing
def _add_to_moments(region: Region, by_axis: Floats, row: Floats, y: float, gain: float, axes: int) -> None:
    kept = 1 - gain
    dy = y - region["mean_y"] if kept else 0.0
    for axis in range(axes):
        dx = row[axis] - by_axis[axis, MEAN]
        by_axis[axis, COVARIANCE_Y] = kept * (by_axis[axis, COVARIANCE_Y] + gain * dx * dy)
        for other in range(axes):
            product = dx * (row[other] - by_axis[other, MEAN])
            by_axis[axis, COVARIANCES + other] = kept * (by_axis[axis, COVARIANCES + other] + gain * product)
    for axis in range(axes):
        by_axis[axis, MEAN] = row[axis] - kept * (row[axis] - by_axis[axis, MEAN])
    region["variance_y"] = kept * (region["variance_y"] + gain * dy * dy)
    region["mean_y"] = y - kept * dy


@borrowing
def _solve(region: Region, by_axis: Floats, axes: int) -> None:
    """Set the plane to the least squares fit of the moments, by Gaussian elimination."""
    system = on_stack(4, 5, 0.0)
    for axis in range(axes):
        for other in range(axes):
            system[axis, other] = by_axis[axis, COVARIANCES + other]
        system[axis, axes] = by_axis[axis, COVARIANCE_Y]
    for axis in range(axes):
        if not system[axis, axis] > _RIDGE * by_axis[axis, COVARIANCES + axis]:
            system[axis, axis] = np.inf
        for other in range(axis + 1, axes):
            factor = system[other, axis] / system[axis, axis]
            for column in range(axis + 1, axes + 1):
                system[other, column] -= factor * system[axis, column]
    for axis in range(axes - 1, -1, -1):
        rest = system[axis, axes]
        for other in range(axis + 1, axes):
            rest -= system[axis, other] * by_axis[other, SLOPE]
        slope = rest / system[axis, axis]
        by_axis[axis, SLOPE] = slope if np.isfinite(slope) else 0.0
        by_axis[axis, PIVOT] = by_axis[axis, MEAN]
    region["level"] = region["mean_y"]
    region["solved"] = 1


@borrowing
def _narrow_to_fit(region: Region, by_axis: Floats, axes: int) -> None:
    """Shrink the spreads at once, if a newly solved plane leaves far less of its rows than they allow."""
    variance = region["variance_y"]
    for axis in range(axes):
        variance -= by_axis[axis, SLOPE] * by_axis[axis, COVARIANCE_Y]
    deviation = np.sqrt(max(variance, 0.0))
    if 2 * deviation < region["scale"] and 3 * region["drawn_in"] < region["fitted"]:
        factor = deviation / region["scale"]
        region["scale"] = deviation
        region["spreads"][0] *= factor
        region["spreads"][1] *= factor


@borrowing
def _is_unproven(region: Region, by_axis: Floats, axes: int) -> bool:
    """Whether rows far from a plane show it to be wrong, and no drift: it is new, or x advances."""
    unproven = region["fitted"] < _EARLY_ROWS
    for axis in range(axes):
        unproven |= by_axis[axis, ADVANCE] > ADVANCING
    return bool(unproven)


@borrowing
def add_to_plane(region: Region, by_axis: Floats, row: Floats, axes: int) -> None:
    """Take a row into a region's past residuals, and then into its plane and spreads."""
    height = plane_at(region, by_axis, row, axes)
    residual = row[axes] - height
    side = int(residual > 0)
    spread = spread_of(region, side, height)
    scale = max(region["scale"], _least_spread(region, height))
    drawn = min(max(residual, -_HUBER * scale), _HUBER * scale)
    add_to_distribution(
        RESIDUAL_CUTS, region["below"][:], jittered_score(region, residual, height, region["rows"])
    )
    region["ranked"] += 1
    region["lag"] += (drawn / (_INSIDE * scale) - region["lag"]) / region["ranked"]
    gain = gain_of(region["fitted"])
    slower = gain_of(region["fitted"] + _SPREAD_PRIOR + region["unsolved"])
    region["scale"] = scale + slower * (_SCALE_GROWTH * abs(drawn) - scale)
    # A side has about half of the rows.
    size = min(abs(residual), _LARGEST_RESIDUAL * max(spread, scale))
    region["spreads"][np.uint64(side)] = spread + 2 * slower * (size - spread)
    _add_to_moments(region, by_axis, row, row[axes] if drawn == residual else height + drawn, gain, axes)
    region["fitted"] += 1
    region["drawn_in"] += drawn != residual
    if region["unsolved"] <= 1:
        _solve(region, by_axis, axes)
    if region["unsolved"] == 1:
        _narrow_to_fit(region, by_axis, axes)
        _forget_ranks(region)
    elif not region["unsolved"]:
        for axis in range(axes):
            square = (row[axis] - by_axis[axis, MEAN]) ** 2 / (by_axis[axis, COVARIANCES + axis] + 1e-300)
            product = drawn / scale * (min(square, _FURTHEST_SQUARE) - 1)
            by_axis[axis, BEND] += gain * (product - by_axis[axis, BEND])
    region["unsolved"] = max(region["unsolved"] - 1, 0)
    region["lost"] = region["lost"] + 1 if abs(residual) > _LOST * max(scale, spread / 2) else 0
    if region["lost"] >= _LOST_ROWS and _is_unproven(region, by_axis, axes):
        region["seeded"] = region["solved"] = region["lost"] = 0
