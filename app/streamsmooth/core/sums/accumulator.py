"""Adds observations to the sums of every target within their reach.

An observation (X, Y) has at a target x the weight w = window_weight * K((X - x) / h) and the offset
(X - x) / unit. Its moments are the sums in equation (7) of Amiri and Thiam, and moment 0 is the sum in
equation (2.3) of Aboubacar and El Machkouri. The cost is that of the targets in reach, however many exist.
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
"""The table, its row of squared weights, the observations, their weights, and the window's weight."""


class _Search(NamedTuple):
    """By axis, what it takes to find and to weigh the targets in reach."""

    positions: Floats
    sizes: Integers
    scales: Floats
    """(axes, 3): the _REACH, the _INVERSE of the bandwidth, and the _STRETCH from bandwidths to units."""
    firsts: Integers
    """(axes, rows): the first position that each row reaches."""


_REACH, _INVERSE, _STRETCH = range(3)
_ROWS_AT_ONCE = 128  # so that their first positions fit on the stack


@borrowing
def _prepare(search: _Search, rows: Floats, basis: Basis, h: Floats, unit: Floats) -> None:
    """Fill in the search's scales, and the first position that each of these rows reaches."""
    mesh = Mesh(search.positions, search.sizes)
    scales = search.scales
    for axis in range(basis.axes):
        # Among scattered points, one position stands for many.
        scales[axis, _REACH] = basis.reach * h[axis] * _SLACK if mesh.sizes[axis] > 1 else np.inf
        scales[axis, _INVERSE] = 1 / h[axis]
        scales[axis, _STRETCH] = h[axis] / unit[axis]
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
    """Whether the row that has this `_span` reaches the position at `index`."""
    return index < span[1] and (axis < 0 or search.positions[axis, np.uint64(index)] <= span[2])


@borrowing
def _weighed(
    search: _Search, axis: int, kernel: int, tile: Vectors, rows: Floats, i: int, w: Lanes
) -> tuple[Lanes, Lanes]:
    """A row's weight w at a tile's targets times this axis's kernel factor, and its offsets from them."""
    if axis < 0:
        return w, w
    u = capped((rows[i, axis] - tile[axis]) * search.scales[axis, _INVERSE])
    return w * weigh(kernel, u), u * search.scales[axis, _STRETCH]


@borrowing
def _add_to_tile(shape: Shape, tile: Vectors, search: _Search, work: _Work, i: int) -> None:
    """Add row i to the eight targets of one tile."""
    _, squares_row, rows, weights, window_weight = work
    w, first = _weighed(search, shape.axes - 4, shape.kernel, tile, rows, i, spread(window_weight))
    w, second = _weighed(search, shape.axes - 3, shape.kernel, tile, rows, i, w)
    w, third = _weighed(search, shape.axes - 2, shape.kernel, tile, rows, i, w)
    w, last = _weighed(search, shape.axes - 1, shape.kernel, tile, rows, i, w)
    count, squared = (weights[i, 0], weights[i, 1]) if weights.size else (1.0, 1.0)
    y = spread(rows[i, shape.axes] if shape.regression else 0.0)
    tile[squares_row] += w * w * squared
    add_moments(tile + shape.axes, shape, w * count, (first, second, third, last), y)


@borrowing
def _add_rows(shape: Shape, search: _Search, work: _Work) -> None:
    """Add each row to every tile that has a target in its reach."""
    table = work[0]
    rows = work[2]
    last = shape.axes - 1
    for i in range(np.uint64(rows.shape[0])):
        a = _span(search, last - 3, rows, i)
        b = _span(search, last - 2, rows, i)
        c = _span(search, last - 1, rows, i)
        d = _span(search, last, rows, i)
        at_a = a[0]
        tile = 0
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
def _add_specialised(shape: Shape, search: _Search, work: _Work) -> None:
    """`_add_rows`, in a copy that is unrolled for the default settings: two to four times as fast."""
    if shape == (1, 2, True, EPANECHNIKOV):
        _add_rows(Shape(1, 2, True, EPANECHNIKOV), search, work)
    elif shape == (1, 1, False, EPANECHNIKOV):
        _add_rows(Shape(1, 1, False, EPANECHNIKOV), search, work)
    elif shape == (2, 2, True, EPANECHNIKOV):
        _add_rows(Shape(2, 2, True, EPANECHNIKOV), search, work)
    elif shape == (2, 1, False, EPANECHNIKOV):
        _add_rows(Shape(2, 1, False, EPANECHNIKOV), search, work)
    elif shape.axes == 1:
        _add_rows(Shape(1, shape.top_degree, shape.regression, shape.kernel), search, work)
    else:
        _add_rows(shape, search, work)


@compiled_borrowing
def _add_all(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    weights: Floats,
    h: Floats,
    unit: Floats,
    window_weight: float,
) -> None:
    """Add rows as they are, with no images."""
    search = _Search(mesh.positions, mesh.sizes, on_stack(4, 3, 0.0), on_stack(4, _ROWS_AT_ONCE, 0))
    for start in range(0, rows.shape[0], _ROWS_AT_ONCE):
        some_rows = rows[start : start + _ROWS_AT_ONCE]
        their_weights = weights[start : start + _ROWS_AT_ONCE]
        _prepare(search, some_rows, basis, h, unit)
        _add_specialised(
            shape_of(basis), search, (table, basis.squares_row, some_rows, their_weights, window_weight)
        )


@compiled
def _add_with_images(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    weights: Floats,
    h: Floats,
    unit: Floats,
    window_weight: float,
) -> None:
    """Add rows and their images in the boundaries."""
    for axis in range(basis.axes):
        if has_images(basis.boundaries, axis):
            rows, weights = with_images(rows, weights, basis.boundaries, axis, basis.reach * h[axis] * _SLACK)
    _add_all(table, mesh, basis, rows, weights, h, unit, window_weight)


@borrowing
def accumulate(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    weights: Floats,
    h: Floats,
    unit: Floats,
    window_weight: float,
) -> None:
    """Add observations to the sums of the unfinished segment.

    `rows` has one observation a row: x, then y for a regression. `weights` has the total window_weight of the
    observations that each row stands for, and that of their squares. It is empty when both are 1.
    """
    for axis in range(basis.axes):
        if has_images(basis.boundaries, axis):
            return _add_with_images(table, mesh, basis, rows, weights, h, unit, window_weight)
    return _add_all(table, mesh, basis, rows, weights, h, unit, window_weight)
