"""The kernels. A bandwidth is the half-width of a compact kernel and the deviation of the Gaussian."""

import functools
import math

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.lanes import LANES, Lanes, exponential, if_at_most, load, spread, store

NAMES = ("epanechnikov", "biweight", "triweight", "triangular", "uniform", "gaussian")
EPANECHNIKOV, BIWEIGHT, TRIWEIGHT, TRIANGULAR, UNIFORM, GAUSSIAN = range(len(NAMES))
_GAUSSIAN_REACH = 9.0  # beyond it a weight is below the rounding error of the central one


def reach_of(kernel: int) -> float:
    """How many bandwidths away an observation still has weight."""
    return _GAUSSIAN_REACH if kernel == GAUSSIAN else 1.0


@inlined
def weigh(kernel: int, u: Lanes) -> Lanes:
    """K(u)."""
    zero, one, square = spread(0.0), spread(1.0), u * u
    if kernel <= TRIWEIGHT:
        cap = if_at_most(square, one, one - square, zero)
        if kernel == EPANECHNIKOV:
            return spread(3 / 4) * cap
        if kernel == BIWEIGHT:
            return spread(15 / 16) * cap * cap
        return spread(35 / 32) * cap * cap * cap
    if kernel == TRIANGULAR:
        return if_at_most(square, one, if_at_most(u, zero, one + u, one - u), zero)
    if kernel == UNIFORM:
        return if_at_most(square, one, spread(0.5), zero)
    bell = spread(1 / math.sqrt(2 * math.pi)) * exponential(spread(-0.5) * square)
    return if_at_most(square, spread(_GAUSSIAN_REACH**2), bell, zero)


@compiled
def _weigh_in_place(kernel: int, u: Floats) -> None:
    for start in range(0, u.size, LANES):
        store(u, start, weigh(kernel, load(u, start)))


@functools.cache
def _quadrature(kernel: int) -> tuple[Floats, Floats, Floats]:
    """Nodes, their widths and the kernel at them: Gauss-Legendre on each side of the triangle's kink."""
    nodes, widths = np.polynomial.legendre.leggauss(4 * LANES)
    half = reach_of(kernel) / 2
    u = np.concatenate([nodes - 1, nodes + 1]) * half
    heights = u.copy()
    _weigh_in_place(kernel, heights)
    return u, np.tile(widths, 2) * half, heights


def moment(kernel: int, order: int) -> float:
    """The integral of u ** order * K(u).

    >>> round(moment(EPANECHNIKOV, 2), 12)
    0.2
    """
    u, widths, heights = _quadrature(kernel)
    return float(widths @ (heights * u**order))


def peak(kernel: int) -> float:
    """K(0)."""
    heights = np.zeros(LANES)
    _weigh_in_place(kernel, heights)
    return float(heights[0])


def bias_order(degree: int) -> int:
    """The power of the bandwidth in the leading bias of a fitted value, away from the edges."""
    return degree + 1 if degree % 2 else degree + 2


@functools.cache
def canonical_bandwidth(kernel: int, degree: int, axes: int) -> float:
    """The bandwidth at which this kernel smooths as much as any other does at its own.

    It is (R ** axes / mu ** 2) ** (1 / (axes + 2 k)), where R is the roughness and mu the moment of
    order k, the order of the bias, of the local polynomial's equivalent kernel.
    """
    u, widths, heights = _quadrature(kernel)
    powers = np.vander(u, degree + 1, increasing=True)
    equivalent = np.linalg.solve(powers.T * (widths * heights) @ powers, powers.T)[0] * heights
    order = bias_order(degree)
    roughness, bias = widths @ equivalent**2, widths @ (equivalent * u**order)
    return float((roughness**axes / bias**2) ** (1 / (axes + 2 * order)))
