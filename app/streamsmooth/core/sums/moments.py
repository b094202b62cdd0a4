"""What one observation adds to one target's sums, in every lane.

With w its weight and v its offset from the target:  moment k of S += w v^k,  moment k of T += w v^k Y.

The code is written for four axes, of which the last `axes` are real. It is inlined, so a caller that gives
the shape as constants gets straight code with no loops.
"""

from typing import NamedTuple

from streamsmooth.core.sums.basis import Basis
from streamsmooth.jit.decorators import borrowing
from streamsmooth.jit.lanes import Lanes, where
from streamsmooth.jit.vectors import Vectors


class Shape(NamedTuple):
    """The part of a `Basis` that decides the loops' lengths."""

    axes: int
    top_degree: int
    regression: bool
    kernel: int


@borrowing
def shape_of(basis: Basis) -> Shape:
    return Shape(basis.axes, basis.top_degree, basis.regression, basis.kernel)


@borrowing
def capped(u: Lanes) -> Lanes:
    """An offset in bandwidths, capped at 10, which is beyond every kernel's reach, so no power overflows."""
    return where(u * u <= 100, u, 10)


@borrowing
def add_moments(
    sums: Vectors, shape: Shape, w: Lanes, v: tuple[Lanes, Lanes, Lanes, Lanes], y: Lanes
) -> None:
    """Add one observation, with the weight w and the offsets v, to a target's sums.

    This fixes their order: for each combination of exponents of the other axes come the last axis's moments
    of S, then those of T.
    """
    index = 0
    most = 2 * shape.top_degree + 1
    by_first = w
    for first in range(most if shape.axes > 3 else 1):
        by_second = by_first
        for second in range(most - first if shape.axes > 2 else 1):
            by_third = by_second
            for third in range(most - first - second if shape.axes > 1 else 1):
                moments = most - first - second - third
                term = by_third
                responses = max(moments - shape.top_degree, 0) if shape.regression else 0
                for power in range(moments):
                    sums[index + power] += term
                    if power < responses:
                        sums[index + moments + power] += term * y
                    term *= v[3]
                index += moments + responses
                by_third *= v[2]
            by_second *= v[1]
        by_first *= v[0]
