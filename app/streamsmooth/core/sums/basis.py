"""Which sums a target keeps, and where each lies in its table.

With z the monomials of X - x, a regression needs S = sum of w z z' and T = sum of w z Y. S has one
distinct entry for each monomial up to twice the degree, so only those moments are kept. A density is
the moment of order 0; its bias correction reads those of order 2.

A table has the shape (tiles, rows, LANES): target t is `table[t // LANES, :, t % LANES]`.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sums import kernels
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import portable


class Basis(NamedTuple):
    """The monomials of a fit and the rows of a table. Rows 0 to axes - 1 are the target's coordinates."""

    axes: int
    regression: bool
    kernel: int
    reach: float
    """How many bandwidths away an observation still has weight."""
    kernel_variance: float
    kernel_kurtosis: float
    boundaries: Floats
    """Each axis's bounds, period and mirror: see the module `boundaries`."""
    terms: int
    """How many monomials the reported fit has. They lead `powers`; the rest correct its bias."""
    powers: Integers
    """(all terms, axes): each monomial's exponents, by rising total degree."""
    top_degree: int
    """The greatest degree in `powers`. The sums' order is that of `moments.add_moments`."""
    pairs: Integers
    """(all terms, all terms): which sum is each entry of S."""
    responses: Integers
    """Which sum is each entry of T."""
    sums: int
    open_row: int
    """The first of the sums over the unfinished segment."""
    squares_row: int
    """The sum of squared weights, for the effective count."""
    closed_row: int
    """The first of the sums over the finished segments."""
    scored_row: int
    """How much weight the segments' scores speak for."""
    segment_squares_row: int
    """The sum of the segments' squared weights, for their effective number."""
    scores_row: int
    """The first of the lower triangle of V, the sum of the scores' outer products."""
    rows: int


def _monomials(axes: int, degree: int) -> list[tuple[int, ...]]:
    """The exponents of every monomial up to a total degree, by rising degree."""
    every = (k for k in itertools.product(range(degree + 1), repeat=axes) if sum(k) <= degree)
    return sorted(every, key=lambda k: (sum(k), [-power for power in k]))


def basis_for(boundaries: Floats, degree: int | None, kernel: int, *, corrected: bool = True) -> Basis:
    """Lay out a regression of the given degree, or a density for None.

    >>> basis_for(np.zeros((1, 4)), 1, kernels.EPANECHNIKOV).sums  # five moments in S and three in T
    8
    """
    axes = len(boundaries)
    top_degree = 1 if degree is None else kernels.bias_order(degree) if corrected else degree
    powers = _monomials(axes, top_degree)
    # The sums come in runs: one for each set of exponents, or head, of all axes but the last.
    heads = sorted(_monomials(axes - 1, 2 * top_degree))
    responding = -1 if degree is None else top_degree
    runs = (2 * top_degree + 1 - sum(k) + max(responding + 1 - sum(k), 0) for k in heads)
    starts = list(itertools.accumulate(runs, initial=0))
    start = dict(zip(heads, starts, strict=False))
    sums = starts[-1]
    products = (np.array(powers)[:, None] + np.array(powers)).tolist()
    scores = 1 if degree is None else math.comb(len(powers) + 1, 2)
    variance = kernels.moment(kernel, 2)
    return Basis(
        axes=axes,
        regression=degree is not None,
        kernel=kernel,
        reach=kernels.reach_of(kernel),
        kernel_variance=variance,
        kernel_kurtosis=kernels.moment(kernel, 4) / variance**2,
        boundaries=boundaries,
        terms=math.comb((degree or 0) + axes, axes),
        powers=np.array(powers),
        top_degree=top_degree,
        pairs=np.array([[start[tuple(k[:-1])] + k[-1] for k in row] for row in products]),
        responses=np.array([start[k[:-1]] + 2 * top_degree + 1 - sum(k[:-1]) + k[-1] for k in powers]),
        sums=sums,
        open_row=axes,
        squares_row=axes + sums,
        closed_row=axes + sums + 1,
        scored_row=axes + 2 * sums + 1,
        segment_squares_row=axes + 2 * sums + 2,
        scores_row=axes + 2 * sums + 3,
        rows=axes + 2 * sums + 3 + scores,
    )


@portable
def half_width(basis: Basis, h: float) -> float:
    """The half-width of the Epanechnikov kernel that is as wide as the basis's kernel at the bandwidth h."""
    return h * math.sqrt(basis.kernel_variance / kernels.EPANECHNIKOV_VARIANCE)


def by_target(table: Floats, targets: int, rows: slice) -> Floats:
    """A copy of some rows of a table, with the shape (rows, targets)."""
    chosen = table[: tiles_of(targets), rows].transpose(1, 0, 2)
    return np.ascontiguousarray(chosen.reshape(len(chosen), -1)[:, :targets])
