"""The variance of a regression's corrected fit, were its noise independent and of level 1."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.solving import factor, solve
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, table_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.kernels import weigh
from streamsmooth.core.targets.mesh import count_targets, tiles_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.lanes import LANES, Lanes, magnitude, smallest, spread, where
from streamsmooth.jit.vectors import Vectors, new_vectors, vectors_of

_NODES = 32  # of the midpoint rule for a kernel's integrals, which are then right to 1%


class _SquaredKernel(NamedTuple):
    """How a kernel's square differs from the kernel."""

    peak: float
    roughness: float
    """The integral of the square, which is the kernel's mean height when weighted by itself."""
    narrowing: float
    """As a distribution, the square has about the kernel's k-th moment over 1 + k * narrowing."""


@inlined
def _squared_kernel(basis: Basis) -> _SquaredKernel:
    """The constants of the basis's kernel."""
    step = basis.reach / _NODES
    roughness = 0.0
    second_moment = 0.0
    for node in range(_NODES):
        u = (node + 0.5) * step
        height = smallest(weigh(basis.kernel, spread(u)))
        roughness += 2 * step * height * height
        second_moment += 2 * step * height * height * u * u
    narrowing = (basis.kernel_variance * roughness / second_moment - 1) / 2
    return _SquaredKernel(smallest(weigh(basis.kernel, spread(0.0))), roughness, narrowing)


@borrowing
def _filled(basis: Basis, sums: Vectors, scales: Floats, axis: int) -> Lanes:
    """How far the data fill the kernel along an axis: 1 if they reach its ends, 0 if they lie at its peak."""
    term = 1 + axis
    filled = sums[basis.pairs[term, term]] / sums[0] * (scales[term] * scales[term] / basis.kernel_variance)
    return where(filled < 1, filled, 1)


@borrowing
def _squared_weights(basis: Basis, sums: Vectors, scales: Floats, narrowing: float, column: Vectors) -> Lanes:
    """c' S^-1 Q S^-1 c over the mean weight, where `column` is S^-1 c and Q is the sum of w^2 z z'.

    Q is not kept, which would slow the fold. Each of its entries is that of S, narrowed as the kernel's
    square is.
    """
    squares = spread(0)
    for i in range(scales.size):
        for j in range(i + 1):
            entry = sums[basis.pairs[i, j]] * (1 if i == j else 2)
            for axis in range(basis.axes):
                power = basis.powers[i, axis] + basis.powers[j, axis]
                entry /= 1 + power * narrowing * _filled(basis, sums, scales, axis)
            squares += column[i] * entry * column[j]
    return magnitude(squares)


@compiled
def unit_variances(
    state: Floats, basis: Basis, rules: Rules, scales: Floats, contrasts: Floats, of_summary: bool
) -> Floats:
    """By contrast and target, the corrected fit's variance at a noise level of 1.

    That is the level of single observations, or with `of_summary` that which a summary's cells show.
    """
    header = header_of(state)
    tiles = tiles_of(count_targets(mesh_of(state, rules)))
    kernel = _squared_kernel(basis)
    terms = scales.size
    variances = np.empty((contrasts.shape[0], tiles * LANES))
    column = new_vectors(terms * (terms + 1))
    lower = column + terms
    for index in range(tiles):
        tile = vectors_of(table_of(state, basis)) + index * basis.rows
        sums = tile + basis.closed_row
        weight = tile[basis.squares_row] / sums[0]
        if (rules.half_life or rules.weighted) and of_summary:  # a summary's level has the weights in it
            weight = spread(1)
            for axis in range(basis.axes):
                height = kernel.peak - (kernel.peak - kernel.roughness) * _filled(basis, sums, scales, axis)
                weight *= height * (header["unit"][axis] / usual_bandwidth(header, axis))
        factor(basis, sums, scales, lower)
        for term in range(contrasts.shape[0]):
            for k in range(terms):
                column[k] = contrasts[term, k] if k < contrasts.shape[1] else 0.0
            solve(lower, terms, column)
            squares = _squared_weights(basis, sums, scales, kernel.narrowing, column)
            vectors_of(variances)[term * tiles + index] = weight * squares
    return variances
