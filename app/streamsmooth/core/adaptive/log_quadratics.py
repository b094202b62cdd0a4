"""A density by local likelihood: near each target, its logarithm is taken to be a parabola.

Under a Gaussian kernel the fit has a closed form (Hjort and Jones, 1996). With the rows' weighted offsets
from the target having the mean m and the variance v, in bandwidths, the plain kernel estimate is multiplied
by exp(-m^2 / 2v) / sqrt(v). That is never negative, has the small bias of a local cubic, and is exact for a
bell.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.adaptive.cells import cells_within
from streamsmooth.core.adaptive.ladder import interpolated
from streamsmooth.core.adaptive.noise import Noise, variances_of
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import borrowing, compiled
from streamsmooth.jit.lanes import LANES, spread, total, where
from streamsmooth.jit.vectors import vectors_of

_REACH = 5.0  # bandwidths, beyond which the kernel is under 4e-6 of its peak
_PRIOR_ROWS = 3.0  # whose variance is the kernel's own, so that a lone row makes no spike
_ROOT_TWO_PI = np.sqrt(2 * np.pi)
_NARROWER = 0.7  # times the bandwidth, for the centre of an interval: that leaves a quarter of the bias
_LEAST_KEPT = (
    0.1  # of a Poisson variance: a share of all the rows keeps a quarter even in the middle of a bell
)
_STEPS_A_BANDWIDTH = 2  # in integrating the fit


class Masses(NamedTuple):
    """A density's cells, `padded`."""

    x: Floats
    weight: Floats
    row_weight: float
    """That of a usual row."""


class Bell(NamedTuple):
    """The fit at one place. Densities are in weight for each unit of x."""

    density: float
    plain: float
    """The kernel estimate."""
    mean: float
    variance: float
    first: int
    size: int
    """These two are the cells in reach."""


@borrowing
def bell_at(cells: Masses, place: float, h: float, kernel: Floats) -> Bell:
    """The fit at a place. The kernel's height at each cell in reach is left in `kernel`."""
    first, size = cells_within(cells.x[:-LANES], place, _REACH * h)
    sums = offsets = squares = spread(0)
    for k in range(tiles_of(size)):
        offset = (vectors_of(cells.x[first:])[k] - place) * (1 / h)
        within = offset * offset < _REACH * _REACH
        offset = where(within, offset, 0)
        small = offset * offset * (1 / 64)  # exp(-u^2 / 2) is the 32nd power of exp(-u^2 / 64)
        height = 1 - small * (1 - small * (1 / 2 - small * (1 / 6)))
        for _ in range(5):
            height *= height
        vectors_of(kernel)[k] = height = where(within, height, 0)
        share = height * vectors_of(cells.weight[first:])[k]
        sums += share
        offsets += share * offset
        squares += share * offset * offset
    weight, mean, square = total(sums), total(offsets), total(squares)
    if not weight > 0:
        return Bell(0.0, 0.0, 0.0, 1.0, first, 0)
    mean /= weight
    prior = _PRIOR_ROWS * cells.row_weight
    variance = (max(square - weight * mean * mean, 0.0) + prior) / (weight + prior)
    plain = weight / (h * _ROOT_TWO_PI)
    return Bell(
        plain * np.exp(-mean * mean / (2 * variance)) / np.sqrt(variance), plain, mean, variance, first, size
    )


@borrowing
def _to_influences(cells: Masses, bell: Bell, place: float, h: float, kernel: Floats) -> None:
    """Turn the kernel's heights into what a unit of weight at each cell adds to the fit."""
    factor = bell.density / (bell.plain * h * _ROOT_TWO_PI)
    pull = bell.mean / bell.variance
    stretch = (bell.mean * pull - 1) / 2
    for k in range(tiles_of(bell.size)):
        height = vectors_of(kernel)[k]
        offset = where(height > 0, (vectors_of(cells.x[bell.first :])[k] - place) * (1 / h), 0) - bell.mean
        bracket = 1 - pull * offset + stretch * (offset * offset * (1 / bell.variance) - 1)
        vectors_of(kernel)[k] = height * factor * bracket


@compiled
def integral_of(cells: Masses, probes: Floats, logs: Floats, ends: tuple[float, float]) -> float:
    """The fit's integral between two ends, by Simpson's rule on steps that follow the bandwidth."""
    kernel = np.empty(cells.x.size)
    integral = 0.0
    left = max(ends[0], cells.x[0] - _REACH * np.exp(logs[0]))
    end = min(ends[1], cells.x[-LANES - 1] + _REACH * np.exp(logs[-1]))
    while left < end:
        h = np.exp(interpolated(probes, logs, left))
        bell = bell_at(cells, left, h, kernel)
        if not bell.size and bell.first < cells.x.size - LANES:  # across a gap in the data
            left = max(left, cells.x[bell.first] - _REACH * h)
        width = min(h * np.sqrt(bell.variance), np.exp(interpolated(probes, logs, left + h)))
        right = min(max(left + 2 * width / _STEPS_A_BANDWIDTH, np.nextafter(left, np.inf)), end)
        integral += bell.density * (right - left) / 6
        for place, share in (((left + right) / 2, 4 / 6), (right, 1 / 6)):
            h = np.exp(interpolated(probes, logs, place))
            integral += bell_at(cells, place, h, kernel).density * (right - left) * share
        left = right
    return integral


class Bells(NamedTuple):
    """By target."""

    value: Floats
    centre: Floats
    variances: Floats
    """(targets, 3): the centre's `variances_of`."""
    bandwidth: Floats
    effective_count: Floats


@compiled
def bells_at(
    targets: Floats, cells: Masses, noise: Noise, probes: Floats, logs: Floats, whole: float
) -> Bells:
    """The fits at some targets, given the logs of the bandwidths at the probes and the `whole` weight."""
    count = targets.size
    found = Bells(np.empty(count), np.empty(count), np.zeros((count, 3)), np.empty(count), np.zeros(count))
    kernel = np.empty(cells.x.size)
    for target, place in enumerate(targets):
        h = found.bandwidth[target] = np.exp(interpolated(probes, logs, place))
        bell = bell_at(cells, place, h, kernel)
        found.value[target] = bell.density
        squares = variances_of(noise, bell.first, bell.size, kernel)[0]
        if squares > 0:
            found.effective_count[target] = (bell.plain * h * _ROOT_TWO_PI) ** 2 / squares
        bell = bell_at(cells, place, _NARROWER * h, kernel)
        found.centre[target] = bell.density
        if bell.density > 0:
            _to_influences(cells, bell, place, _NARROWER * h, kernel)
            independent, observed, expected = variances_of(noise, bell.first, bell.size, kernel)
            # The rows' number is given, so what one place gains the others lose.
            kept = max(1 - bell.density**2 * cells.row_weight / whole / independent, _LEAST_KEPT)
            for k, variance in enumerate((kept * independent, observed, kept * expected)):
                found.variances[target, k] = variance
    return found
