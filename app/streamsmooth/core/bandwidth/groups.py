"""A regression's summary, made ready for cross-validation, with each cell's folds in lanes."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sorting import ranked
from streamsmooth.core.summary.cells import FOLDS, Summary, used_cells
from streamsmooth.core.targets.mesh import Mesh
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.indices import index_from
from streamsmooth.jit.lanes import LANES, count, magnitude, others, smallest, spread, total, where
from streamsmooth.jit.vectors import vectors_of

COUNT, SCORING, Y, X = range(4)
"""A cell's rows. SCORING is its count, or 0 where the other folds would have to extrapolate to it."""
_EDGE = 0.005
_GROUPS = 24
_SORTED = 0.7


class Folds(NamedTuple):
    """The cells that are in use. A lane without observations has the count 0, and lies at the anchors."""

    cells: Floats
    """(cells, X + axes, LANES)."""
    homes: Integers
    """(cells, axes): the index of each cell's anchor."""
    anchors: Mesh
    dealt: bool
    """Whether the data are sorted, so that neighbouring cells were dealt into different folds."""
    extents: Floats
    """(axes, 2, anchors): the least and the greatest position among each anchor's cells."""
    responses: tuple[float, float, float]
    """The least y, the mean and the greatest."""
    squares: float
    """The scored sum of y ** 2."""
    used: int
    """How many lanes have observations."""


@inlined
def _in_lanes(summary: Summary) -> tuple[Floats, Integers]:
    (used, homes), axes = used_cells(summary), summary.sizes.size
    cells = np.zeros((used.size, X + axes, LANES))
    for i, cell in enumerate(used):
        for fold in range(FOLDS):
            cells[i, COUNT, fold] = summary.cells[fold, cell, 0]
            cells[i, Y, fold] = summary.cells[fold, cell, 1 + axes]
            for axis in range(axes):
                cells[i, X + axis, fold] = summary.cells[fold, cell, 1 + axis]
        rows = vectors_of(cells) + i * (X + axes)
        rows[Y] = where(rows[COUNT] > 0, rows[Y], 0)
        for axis in range(axes):
            rows[X + axis] = where(rows[COUNT] > 0, rows[X + axis], summary.anchors[axis, homes[i, axis]])
    return cells, homes


@inlined
def _drop_outliers(cells: Floats) -> None:
    """Empty the lanes whose y is wild in their fold alone. It would widen the bandwidth everywhere."""
    y, size = np.empty(cells.shape[0] * FOLDS + 1), 0
    for cell in range(cells.shape[0]):
        for fold in range(FOLDS):
            y[size] = cells[cell, Y, fold]
            size += cells[cell, COUNT, fold] > 0
    low, high = ranked(y[:size], size // 50), ranked(y[:size], size - 1 - size // 50)
    for cell in range(cells.shape[0] if low < high else 0):
        rows = vectors_of(cells) + cell * cells.shape[1]
        used = rows[COUNT] > 0
        wild = used & (magnitude(rows[Y] - (low + high) / 2) > 1.5 * (high - low))
        if 2 * count(wild) < count(used):
            rows[COUNT], rows[Y] = where(wild, 0, rows[COUNT]), where(wild, 0, rows[Y])


@inlined
def _counts_along(cells: Floats, homes: Integers, axis: int, size: int) -> Floats:
    """(size, LANES): counts by one axis's anchor and by fold."""
    counts = np.zeros((size, LANES))
    for cell in range(cells.shape[0]):
        vectors_of(counts)[homes[cell, axis]] += vectors_of(cells)[cell * cells.shape[1] + COUNT]
    return counts


@inlined
def _is_sorted(counts: Floats) -> bool:
    """Whether each stretch of the axis lies mostly in one fold, as it does when x is time."""
    groups, everything, passed, group, leading = np.zeros((_GROUPS + 1, LANES)), 0.0, 0.0, 0, 0.0
    for anchor in range(counts.shape[0]):
        everything += total(vectors_of(counts)[anchor])
    for anchor in range(counts.shape[0]):
        passed += total(vectors_of(counts)[anchor])
        group = index_from(np.ceil(passed / everything * _GROUPS), _GROUPS + 1)
        vectors_of(groups)[group] += vectors_of(counts)[anchor]
    for group in range(_GROUPS + 1):
        leading -= smallest(0 - vectors_of(groups)[group])
    return leading > _SORTED * everything


@borrowing
def _deal_by_position(cells: Floats, homes: Integers) -> None:
    """Join each cell's folds, and put neighbours in different ones."""
    for cell in range(cells.shape[0]):
        rows, fold = vectors_of(cells) + cell * cells.shape[1], 0
        joined = total(rows[COUNT])
        for row in range(Y, cells.shape[1]):
            rows[row] = total(rows[row] * (rows[COUNT] / joined))
        for axis in range(homes.shape[1]):
            fold += homes[cell, axis]
        rows[COUNT] = 0
        cells[cell, COUNT, fold % FOLDS] = joined


@inlined
def _score_inside(cells: Floats, homes: Integers, axis: int, size: int) -> None:
    """Score only the cells that have some of the other folds' data on both sides, along this axis."""
    inside, everything, passed = vectors_of(_counts_along(cells, homes, axis, size)), spread(0), spread(0)
    for anchor in range(size):
        everything += others(inside[anchor])
    for anchor in range(size):
        from_here, passed = everything - passed, passed + others(inside[anchor])
        inside[anchor] = where((passed > _EDGE * everything) & (from_here > _EDGE * everything), 1, 0)
    for cell in range(cells.shape[0]):
        rows = vectors_of(cells) + cell * cells.shape[1]
        rows[SCORING] = rows[SCORING if axis else COUNT] * inside[homes[cell, axis]]


@inlined
def _described(cells: Floats, homes: Integers, anchors: Mesh, dealt: bool) -> Folds:
    axes, room = anchors.positions.shape
    extents, least, most, used = np.empty((axes, 2, room)), np.inf, -np.inf, 0
    for axis in range(axes):
        for anchor in range(room):
            extents[axis, 0, anchor] = extents[axis, 1, anchor] = anchors.positions[axis, anchor]
    mass = summed = squares = spread(0)
    for cell in range(cells.shape[0]):
        rows = vectors_of(cells) + cell * cells.shape[1]
        mass, summed = mass + rows[COUNT], summed + rows[COUNT] * rows[Y]
        squares, used = squares + rows[SCORING] * rows[Y] * rows[Y], used + count(rows[COUNT] > 0)
        least = min(least, smallest(where(rows[COUNT] > 0, rows[Y], np.inf)))
        most = max(most, -smallest(where(rows[COUNT] > 0, 0 - rows[Y], np.inf)))
        for axis in range(axes):
            home = homes[cell, axis]
            extents[axis, 0, home] = min(extents[axis, 0, home], smallest(rows[X + axis]))
            extents[axis, 1, home] = max(extents[axis, 1, home], -smallest(0 - rows[X + axis]))
    responses = least, total(summed) / total(mass), most
    return Folds(cells, homes, anchors, dealt, extents, responses, total(squares), used)


@compiled
def folds_of(summary: Summary) -> Folds:
    """A copy of the summary without its outliers, dealt so that each fold can be predicted."""
    (cells, homes), dealt = _in_lanes(summary), False
    _drop_outliers(cells)
    for axis, size in enumerate(summary.sizes):
        dealt |= _is_sorted(_counts_along(cells, homes, axis, size))
    if dealt:
        _deal_by_position(cells, homes)
    for axis, size in enumerate(summary.sizes):
        _score_inside(cells, homes, axis, size)
    return _described(cells, homes, Mesh(summary.anchors, summary.sizes), dealt)
