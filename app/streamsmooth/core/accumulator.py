"""The one accumulator: adds observations to the sums of every target within their reach.

For an observation (X, Y) and a target x, with w = weight * K((X - x) / h) and v = (X - x) / unit:

    moment k of S += w v^k        moment k of T += w v^k Y

These are the sums in equation (7) of Amiri and Thiam, and moment 0 is the sum in equation (2.3) of
Aboubacar and El Machkouri. The cost is that of the targets in reach, whatever their total number.
"""

import numpy as np

from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.images import has_images, with_images
from streamsmooth.core.kernels import weigh
from streamsmooth.core.lanes import LANES, Lanes, if_at_most, load, spread, store
from streamsmooth.core.targets import Mesh, count_below

_SLACK = 1 + 1e-9  # look a little too far, so that the kernel alone decides what is on its edge


@inlined
def _add(table: Floats, index: int, lanes: Lanes) -> None:
    store(table, index, load(table, index) + lanes)


@inlined
def _add_run(table: Floats, index: int, moments: int, responses: int, w: Lanes, v: Lanes, y: Lanes) -> None:
    for power in range(moments):
        _add(table, index + power * LANES, w)
        if power < responses:
            _add(table, index + (moments + power) * LANES, w * y)
        w = w * v


@inlined
def _worth_of(worth: Floats, i: int) -> tuple[Lanes, Lanes]:
    return spread(worth[i, 0] if worth.size else 1.0), spread(worth[i, 1] if worth.size else 1.0)


@inlined
def _distance(x: float, target: Lanes, inverse_bandwidth: float) -> Lanes:
    """(X - x) / h, capped beyond every kernel's reach so that no power of it overflows."""
    u = (spread(x) - target) * spread(inverse_bandwidth)
    return if_at_most(u * u, spread(100.0), u, spread(10.0))


@inlined
def _advance(at: Integers, first: Integers, stop: Integers) -> bool:
    """Step to the next combination of positions on the axes before the last, if there is one."""
    for axis in range(at.size - 2, -1, -1):
        at[axis] += 1
        if at[axis] < stop[axis]:
            return True
        at[axis] = first[axis]
    return False


@inlined
def _in_reach(mesh: Mesh, basis: Basis, rows: Floats, h: Floats) -> tuple[Integers, Integers]:
    """By row and axis, the first position that the row reaches and the one after the last."""
    shape = rows.shape[0], basis.axes
    firsts, stops = np.zeros(shape, np.int64), np.ones(shape, np.int64)
    for axis in range(basis.axes):
        if mesh.sizes[axis] > 1:
            reach = basis.reach * h[axis] * _SLACK
            first, stop = count_below(mesh, axis, rows, -reach), count_below(mesh, axis, rows, reach)
            for i in range(first.size):
                edge = stop[i] < mesh.sizes[axis] and mesh.positions[axis, stop[i]] == rows[i, axis] + reach
                firsts[i, axis], stops[i, axis] = first[i], stop[i] + edge
    return firsts, stops


@compiled
def _accumulate_line(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    worth: Floats,
    h: float,
    unit: float,
    weight: float,
) -> None:
    positions, size, stride = mesh.positions, mesh.sizes[0], table.shape[1] * LANES
    moments, responses, kernel = basis.runs[0, 0], basis.runs[0, 1], basis.kernel
    reach, inverse, stretch = basis.reach * h * _SLACK, 1 / h, spread(h / unit)
    squares = basis.squares_row * LANES
    firsts = count_below(mesh, 0, rows, -reach)
    for i in range(rows.shape[0]):
        x, y = rows[i, 0], spread(rows[i, rows.shape[1] - 1])
        count, squared = _worth_of(worth, i)
        target = firsts[i] & -LANES
        while target < size and positions[0, np.uint64(target)] <= x + reach:
            tile = target // LANES * stride
            u = _distance(x, load(table, tile), inverse)
            w = weigh(kernel, u) * spread(weight)
            _add(table, tile + squares, w * w * squared)
            _add_run(table, tile + LANES, moments, responses, w * count, u * stretch, y)
            target += LANES


@compiled
def _accumulate_space(
    table: Floats,
    mesh: Mesh,
    basis: Basis,
    rows: Floats,
    worth: Floats,
    h: Floats,
    unit: Floats,
    weight: float,
) -> None:
    axes, runs, stride = basis.axes, basis.runs, table.shape[1] * LANES
    at, (firsts, stops) = np.empty(axes, np.int64), _in_reach(mesh, basis, rows, h)
    inverse, stretch, offsets = np.empty(axes), np.empty(axes), np.empty(axes * LANES)
    for axis in range(axes):
        inverse[axis], stretch[axis] = 1 / h[axis], h[axis] / unit[axis]
    for i in range(rows.shape[0]):
        y, (count, squared) = spread(rows[i, rows.shape[1] - 1]), _worth_of(worth, i)
        more, done, first, stop = True, 0, firsts[i], stops[i]
        for axis in range(axes):
            at[axis], more = first[axis], more & (first[axis] < stop[axis])
        while more:
            start = 0
            for axis in range(axes - 1):
                start = (start + at[axis]) * mesh.sizes[axis + 1]
            # A tile can hold the end of one line of the mesh and the start of the next; it is done once.
            since, done = max(done, (start + first[axes - 1]) // LANES), -(-(start + stop[axes - 1]) // LANES)
            for tile in range(since * stride, done * stride, stride):
                w = spread(weight)
                for axis in range(axes):
                    u = _distance(rows[i, axis], load(table, tile + axis * LANES), inverse[axis])
                    w = w * weigh(basis.kernel, u)
                    store(offsets, axis * LANES, u * spread(stretch[axis]))
                _add(table, tile + basis.squares_row * LANES, w * w * squared)
                index, w, v = tile + axes * LANES, w * count, load(offsets, (axes - 1) * LANES)
                for run in range(runs.shape[0]):
                    lead = w
                    for axis in range(axes - 1):
                        for _ in range(runs[run, axis]):
                            lead = lead * load(offsets, axis * LANES)
                    _add_run(table, index, runs[run, axes - 1], runs[run, axes], lead, v, y)
                    index += (runs[run, axes - 1] + runs[run, axes]) * LANES
            more = _advance(at, first, stop)


@compiled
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
            rows, worth = with_images(rows, worth, basis.walls, axis, basis.reach * h[axis] * _SLACK)
    if basis.axes == 1:  # the usual case needs none of the bookkeeping, which would double its cost
        _accumulate_line(table, mesh, basis, rows, worth, h[0], unit[0], weight)
    else:
        _accumulate_space(table, mesh, basis, rows, worth, h, unit, weight)
