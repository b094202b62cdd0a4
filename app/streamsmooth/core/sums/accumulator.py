"""The one accumulator: adds observations to the sums of every target within their reach.

An observation (X, Y) has at a target x the weight w = weight * K((X - x) / h) and the offset (X - x) / unit.
Its moments are the sums in equation (7) of Amiri and Thiam, and moment 0 is the sum in equation (2.3) of
Aboubacar and El Machkouri. The cost is that of the targets in reach, whatever their total number.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.boundaries import has_images, with_images
from streamsmooth.core.sums.kernels import EPANECHNIKOV, weigh
from streamsmooth.core.sums.moments import Shape, add_moments, capped, shape_of
from streamsmooth.core.targets.mesh import Mesh, find_below
from streamsmooth.jit.decorators import borrowing, compiled, compiled_borrowing
from streamsmooth.jit.lanes import LANES, Lanes, spread
from streamsmooth.jit.vectors import Vectors, vectors_of
from streamsmooth.jit.views import on_stack

_SLACK = 1 + 1e-9  # look a little too far, so that the kernel alone decides what is on its edge
_Work = tuple[Floats, int, Floats, Floats, float]
"""The table, its row of squared weights, the observations, their worth, and the weight."""


class _Search(NamedTuple):
    """By axis, what it takes to find and to weigh the targets in reach."""

    positions: Floats
    sizes: Integers
    scales: Floats
    """(axes, 3): the _REACH, the _INVERSE of the bandwidth, and the _STRETCH from bandwidths to units."""
    firsts: Integers
    """(axes, rows): the first position that each row reaches."""


_REACH, _INVERSE, _STRETCH = range(3)
_CHUNK = 128  # rows


@borrowing
def _prepare(search: _Search, rows: Floats, basis: Basis, h: Floats, unit: Floats) -> None:
    mesh, scales = Mesh(search.positions, search.sizes), search.scales
    for axis in range(basis.axes):
        # Among scattered points, one position stands for many.
        scales[axis, _REACH] = basis.reach * h[axis] * _SLACK if mesh.sizes[axis] > 1 else np.inf
        scales[axis, _INVERSE], scales[axis, _STRETCH] = 1 / h[axis], h[axis] / unit[axis]
        step = LANES if basis.axes == 1 else 1  # on one axis only the tile matters
        find_below(mesh, axis, rows, -scales[axis, _REACH], step, search.firsts[axis, : rows.shape[0]])


# The loops are written for four axes, numbered so that those which are not real come first and are negative.


@borrowing
def _span(search: _Search, axis: int, rows: Floats, i: int) -> tuple[int, int, float]:
    """The first position that a row reaches, the number of positions, and how far it reaches."""
    if axis < 0:
        return 0, 1, 0.0
    return search.firsts[axis, i], search.sizes[axis], rows[i, axis] + search.scales[axis, _REACH]


@borrowing
def _reaches(search: _Search, axis: int, span: tuple[int, int, float], index: int) -> bool:
    return index < span[1] and (axis < 0 or search.positions[axis, np.uint64(index)] <= span[2])


@borrowing
def _weighed(
    search: _Search, axis: int, kernel: int, tile: Vectors, rows: Floats, i: int, w: Lanes
) -> tuple[Lanes, Lanes]:
    """The weight with this axis's factor in it, and the offset."""
    if axis < 0:
        return w, w
    u = capped((rows[i, axis] - tile[axis]) * search.scales[axis, _INVERSE])
    return w * weigh(kernel, u), u * search.scales[axis, _STRETCH]


@borrowing
def _add_to_tile(shape: Shape, tile: Vectors, search: _Search, work: _Work, i: int) -> None:
    _, squares_row, rows, worth, weight = work
    w, first = _weighed(search, shape.axes - 4, shape.kernel, tile, rows, i, spread(weight))
    w, second = _weighed(search, shape.axes - 3, shape.kernel, tile, rows, i, w)
    w, third = _weighed(search, shape.axes - 2, shape.kernel, tile, rows, i, w)
    w, last = _weighed(search, shape.axes - 1, shape.kernel, tile, rows, i, w)
    count, squared = (worth[i, 0], worth[i, 1]) if worth.size else (1.0, 1.0)
    y = spread(rows[i, shape.axes] if shape.regression else 0.0)
    tile[squares_row] += w * w * squared
    add_moments(tile + shape.axes, shape, w * count, (first, second, third, last), y)


@borrowing
def _add_rows(shape: Shape, search: _Search, work: _Work) -> None:
    table, rows, last = work[0], work[2], shape.axes - 1
    for i in range(np.uint64(rows.shape[0])):
        a, b = _span(search, last - 3, rows, i), _span(search, last - 2, rows, i)
        c, d = _span(search, last - 1, rows, i), _span(search, last, rows, i)
        at_a, tile = a[0], 0
        while _reaches(search, last - 3, a, at_a):
            at_b = b[0]
            while _reaches(search, last - 2, b, at_b):
                at_c = c[0]
                while _reaches(search, last - 1, c, at_c):
                    # A tile can hold the end of one line and the start of the next; it is done once.
                    line = ((at_a * b[1] + at_b) * c[1] + at_c) * d[1]
                    tile = max(tile, (line + d[0]) // LANES)
                    while _reaches(search, last, d, max(tile * LANES - line, d[0])):
                        _add_to_tile(shape, vectors_of(table) + tile * table.shape[1], search, work, i)
                        tile += 1
                    at_c += 1
                at_b += 1
            at_a += 1


@borrowing
def _add_chunk(shape: Shape, search: _Search, work: _Work) -> None:
    # The default settings get code of their own, which is two to four times as fast.
    if shape == (1, 2, True, EPANECHNIKOV):
        _add_rows(Shape(1, 2, True, EPANECHNIKOV), search, work)
    elif shape == (1, 1, False, EPANECHNIKOV):
        _add_rows(Shape(1, 1, False, EPANECHNIKOV), search, work)
    elif shape == (2, 2, True, EPANECHNIKOV):
        _add_rows(Shape(2, 2, True, EPANECHNIKOV), search, work)
    elif shape == (2, 1, False, EPANECHNIKOV):
        _add_rows(Shape(2, 1, False, EPANECHNIKOV), search, work)
    elif shape.axes == 1:
        _add_rows(Shape(1, shape.top, shape.regression, shape.kernel), search, work)
    else:
        _add_rows(shape, search, work)


@compiled_borrowing
def _add_all(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    worth: Floats,
    h: Floats,
    unit: Floats,
    weight: float,
) -> None:
    search = _Search(mesh.positions, mesh.sizes, on_stack(4, 3, 0.0), on_stack(4, _CHUNK, 0))
    for start in range(0, rows.shape[0], _CHUNK):
        chunk, its_worth = rows[start : start + _CHUNK], worth[start : start + _CHUNK]
        _prepare(search, chunk, basis, h, unit)
        _add_chunk(shape_of(basis), search, (table, basis.squares_row, chunk, its_worth, weight))


@compiled
def _add_with_images(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    worth: Floats,
    h: Floats,
    unit: Floats,
    weight: float,
) -> None:
    for axis in range(basis.axes):
        if has_images(basis.walls, axis):
            rows, worth = with_images(rows, worth, basis.walls, axis, basis.reach * h[axis] * _SLACK)
    _add_all(table, mesh, basis, rows, worth, h, unit, weight)


@borrowing
def accumulate(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    worth: Floats,
    h: Floats,
    unit: Floats,
    weight: float,
) -> None:
    """Add observations to the sums of the unfinished block.

    `rows` has one observation a row: x, then y for a regression. `worth` has the total weight of the
    observations that each row stands for, and that of their squares. It is empty when both are 1.
    """
    for axis in range(basis.axes):
        if has_images(basis.walls, axis):
            return _add_with_images(table, mesh, basis, rows, worth, h, unit, weight)
    return _add_all(table, mesh, basis, rows, worth, h, unit, weight)
