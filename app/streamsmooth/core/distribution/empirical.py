"""Each slice's distribution function of y, at the slice's mean x, as a polyline.

Single rows and atoms are steps. Any other centroid is spread evenly around its mean, as far as the gaps to
its neighbours allow.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.distribution.centroids import SINGLE
from streamsmooth.core.distribution.lines import harmonic_mean, line_at, mean_x, refit
from streamsmooth.core.distribution.sketch import ATOMS, CENTROIDS, Slice, slice_of, totals_of
from streamsmooth.core.sorting import count_before
from streamsmooth.core.summary.joining import central_range
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_KNOTS = 2 * (CENTROIDS + ATOMS)
_SPREAD, _STEP, _ATOM = range(3)
_BULK_TAIL = 0.02  # of the weight, at each end: slices over one range beyond the rest are strays


class Distributions(NamedTuple):
    """A distribution function for each of some slices, in the order of x."""

    x: Floats
    counts: Floats
    """In effective rows."""
    knots: Floats
    """(slices, knots): ascending values of y."""
    shares: Floats
    """The share of the slice at or below each knot."""
    sizes: Integers
    """How many knots each slice has."""


@inlined
def _masses(piece: Slice, atoms: Floats, masses: Floats) -> int:
    """Write a slice's centroids and atoms in order, each as its y, weight and kind. Returns their number."""
    size: int = piece["size"]
    height = line_at(piece, mean_x(piece))
    for k in range(size):
        masses[k, 0] = height + piece["residuals"][k]
        masses[k, 1] = piece["weights"][k]
        masses[k, 2] = _STEP if piece["codes"][k] & SINGLE else _SPREAD
    for atom in range(ATOMS):
        if piece["atom_weights"][atom] > 0:
            at = size
            while at > 0 and masses[at - 1, 0] > atoms[atom]:
                for column in range(3):
                    masses[at, column] = masses[at - 1, column]
                at -= 1
            masses[at, 0] = atoms[atom]
            masses[at, 1] = piece["atom_weights"][atom]
            masses[at, 2] = _ATOM
            size += 1
    return size


@borrowing
def _room_towards(masses: Floats, k: int, neighbour: int) -> float:
    """A mass's part of the gap to a neighbour: all of it beside an atom, or else by their weights."""
    part = 1.0 if masses[neighbour, 2] == _ATOM else masses[k, 1] / (masses[k, 1] + masses[neighbour, 1])
    return float(abs(masses[neighbour, 0] - masses[k, 0]) * part)


@borrowing
def _write_polyline(masses: Floats, size: int, total: float, knots: Floats, shares: Floats) -> None:
    passed = 0.0
    for k in range(size):
        y = masses[k, 0]
        radius = 0.0
        if masses[k, 2] == _SPREAD and 0 < k < size - 1:
            radius = harmonic_mean(_room_towards(masses, k, k - 1), _room_towards(masses, k, k + 1))
            radius = min(radius, y - masses[k - 1, 0], masses[k + 1, 0] - y)
        knots[2 * k] = y - radius
        knots[2 * k + 1] = y + radius
        if k and knots[2 * k] < knots[2 * k - 1]:  # two spreads that overlap meet halfway
            knots[2 * k] = knots[2 * k - 1] = (knots[2 * k] + knots[2 * k - 1]) / 2
        shares[2 * k] = passed / total
        passed += masses[k, 1]
        shares[2 * k + 1] = passed / total


@inlined
def _without_strays(x: Floats, counts: Floats) -> tuple[int, int]:
    """The first slice that is no stray, and the one after the last."""
    low, high = central_range(x, counts, _BULK_TAIL)
    return count_before(x, 2 * low - high, False), count_before(x, 2 * high - low, True)


@compiled
def distributions_of(sketch: Floats) -> Distributions:
    """The distribution functions of a sketch that has rows, in its own units. Its lines are fitted again."""
    totals = totals_of(sketch)
    most = totals["slices"]
    found = Distributions(
        np.empty(most),
        np.empty(most),
        np.empty((most, _KNOTS)),
        np.empty((most, _KNOTS)),
        np.empty(most, np.int64),
    )
    masses = np.empty((CENTROIDS + ATOMS, 3))
    kept = 0
    for index in range(most):
        refit(sketch, index)
        piece = slice_of(sketch, index)
        size = _masses(piece, totals["atoms"][:], masses)
        total = 0.0
        for k in range(size):
            total += masses[k, 1]
        if total > 0:
            _write_polyline(masses, size, total, found.knots[kept], found.shares[kept])
            found.x[kept] = min(max(mean_x(piece), piece["low"]), piece["high"])
            rows_worth = total * (piece["weight"] / piece["squares"])
            found.counts[kept] = rows_worth * totals["rows"] / totals["row_squares"]
            found.sizes[kept] = 2 * size
            kept += 1
    first, stop = _without_strays(found.x[:kept], found.counts[:kept])
    rows = slice(first, stop)
    return Distributions(
        found.x[rows], found.counts[rows], found.knots[rows], found.shares[rows], found.sizes[rows]
    )


@borrowing
def _between(xs: Floats, ys: Floats, left: int, x: float) -> float:
    """Linear interpolation between the entries `left` and `left` + 1."""
    run = xs[left + 1] - xs[left]
    return float(
        ys[left] + (ys[left + 1] - ys[left]) * min((x - xs[left]) / run, 1.0) if run > 0 else ys[left]
    )


@borrowing
def quantile_of(slices: Distributions, index: int, probability: float) -> tuple[float, int]:
    """A slice's own quantile, and the knot at or before it."""
    shares = slices.shares[index]
    left = count_before(shares[1 : slices.sizes[index] - 1], probability, True)
    return _between(shares, slices.knots[index], left, probability), left


@borrowing
def share_below(slices: Distributions, index: int, y: float, near: int) -> float:
    """A slice's distribution function at y, sought from a knot that is `near` it."""
    knots = slices.knots[index]
    if not y >= knots[0]:
        return 0.0
    if y >= knots[slices.sizes[index] - 1]:
        return 1.0
    while knots[near] > y:
        near -= 1
    while knots[near + 1] <= y:
        near += 1
    return _between(knots, slices.shares[index], near, y)


@borrowing
def excess_loss(
    slices: Distributions, index: int, probability: float, own: float, left: int, y: float
) -> float:
    """A slice's mean pinball loss at y, less that at its `own` quantile, which follows the knot `left`.

    That is the integral of F - probability between the two.
    """
    knots, shares = slices.knots[index], slices.shares[index]
    step = 1 if y >= own else -1
    knot = left + 1 if y >= own else left
    loss = 0.0
    reached = own
    share = probability
    while 0 <= knot < slices.sizes[index] and step * (y - knots[knot]) >= 0:
        loss += ((share + shares[knot]) / 2 - probability) * (knots[knot] - reached)
        reached = knots[knot]
        share = shares[knot]
        knot += step
    last = share
    if 0 <= knot < slices.sizes[index]:
        last += (shares[knot] - share) * (y - reached) / (knots[knot] - reached)
    return float(loss + ((share + last) / 2 - probability) * (y - reached))
