"""How well a regression bandwidth predicts each fold of the summary from the other folds.

Leaving out long runs, and not single observations, keeps dependent noise from passing for signal. For
the same reason one fold's offset from the others is forgiven. An offset that all share is bias.
"""

import numpy as np

from streamsmooth.core.accumulator import accumulate
from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.interpolation import interpolate
from streamsmooth.core.lanes import LANES
from streamsmooth.core.samples import Sample
from streamsmooth.core.solving import coefficients, factor, rescaling
from streamsmooth.core.summary import FOLDS
from streamsmooth.core.targets import Mesh, count_of, place

_RIDGE = 1e-4  # of one observation: enough to keep a fit to a few close points from running away


@inlined
def _thinned(anchors: Mesh, h: Floats) -> Mesh:
    """As few of the anchors as the fit needs for its interpolation."""
    axes = anchors.sizes.size
    positions, sizes = np.empty(anchors.positions.shape), np.empty(axes, np.int64)
    for axis in range(axes):
        step, size, last = h[axis] / (4 if axes == 1 else 2), 0, anchors.sizes[axis] - 1
        for i in range(last + 1):
            if i in (0, last) or anchors.positions[axis, i + 1] - positions[axis, size - 1] > step:
                positions[axis, size] = anchors.positions[axis, i]
                size += 1
        sizes[axis] = size
    return Mesh(positions, sizes)


@inlined
def _fit_without(fold: int, tables: Floats, basis: Basis, scales: Floats, mean: float, betas: Floats) -> None:
    sums, lower = np.empty(basis.sums), np.empty((basis.terms, basis.terms))
    for target in range(betas.shape[0]):
        for k in range(basis.sums):
            total = 0.0
            for other in range(FOLDS):
                total += tables[other, target // LANES, basis.open_row + k, target % LANES] * (other != fold)
            sums[k] = total
        supported = sums[0] > 0
        for term in range(1, basis.terms):
            sums[basis.pairs[term, term]] *= 1 + _RIDGE / max(sums[0], 1.0) ** 2
        factor(basis, sums, scales, lower)
        coefficients(basis, sums, lower, basis.terms, betas[target])
        if not supported:
            betas[target, 0] = mean


@compiled
def held_out_error(sample: Sample, scoring: Floats, anchors: Mesh, basis: Basis, h: Floats) -> float:
    """The squared error of prediction, with the weight `scoring` for each row of the sample."""
    rows, starts, mesh, scales = sample.rows, sample.starts, _thinned(anchors, h), rescaling(basis, h, h)
    targets, y = count_of(mesh), basis.axes
    tables = np.zeros((FOLDS, -(-targets // LANES), basis.closed_row, LANES))
    for fold in range(FOLDS):
        start, stop = starts[fold], starts[fold + 1]
        place(tables[fold], mesh)
        accumulate(tables[fold], mesh, basis, rows[start:stop], sample.worth[start:stop], h, h, 1.0)
    least, most, total, count = np.inf, -np.inf, 0.0, 0.0
    for i in range(rows.shape[0]):
        least, most = min(least, rows[i, y]), max(most, rows[i, y])
        total, count = total + rows[i, y] * sample.worth[i, 0], count + sample.worth[i, 0]
    betas, error, all_weight, all_offset = np.empty((targets, basis.terms)), 0.0, 0.0, 0.0
    for fold in range(FOLDS):
        start = starts[fold]
        _fit_without(fold, tables, basis, scales, total / count, betas)
        predicted = interpolate(mesh, basis.powers, betas, h, rows[start : starts[fold + 1]])
        weight = offset = 0.0
        for i in range(predicted.size):
            miss = min(max(predicted[i], least), most) - rows[start + i, y]
            error += scoring[start + i] * miss * miss
            weight, offset = weight + scoring[start + i], offset + scoring[start + i] * miss
        error -= offset * offset / weight if weight else 0.0
        all_weight, all_offset = all_weight + weight, all_offset + offset
    return error + (all_offset * all_offset / all_weight if all_weight else 0.0)
