"""How well a regression bandwidth predicts each group of the summary from the other groups.

Leaving out long runs, and not single observations, keeps dependent noise from passing for signal. For
the same reason one group's offset from the others is forgiven. An offset that all share is bias.

The groups are the lanes, so all of them are summed, solved and predicted at once.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.bandwidth.groups import COUNT, SCORING, Groups, X, Y
from streamsmooth.core.inference.solving import coefficients, factor, rescaling
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.boundaries import PERIOD, turns_in
from streamsmooth.core.sums.kernels import TRIWEIGHT, weigh
from streamsmooth.core.sums.moments import Shape, add_moments, capped, shape_of
from streamsmooth.core.targets.interpolation import damping_of
from streamsmooth.core.targets.mesh import Mesh, count_among, count_targets
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.lanes import Lanes, others, spread, total, where
from streamsmooth.jit.vectors import Vectors, new_vectors, vectors_of
from streamsmooth.jit.views import part_of

# A trial fit has a target every so many bandwidths, since its blend is exact to a degree more than it has.
_TARGET_SPACING, _TARGET_SPACING_ON_MORE_AXES = 1 / 4, 1 / 2
_RIDGE = 1e-4  # of one observation: enough to keep a fit to a few close points from running away


class _Axis(NamedTuple):
    """The targets along one of four axes, with their images if it wraps."""

    inverse: float
    size: int
    positions: Floats
    targets: Integers
    firsts: Integers
    stops: Integers
    """By anchor, the positions that its cells reach."""


_Axes = tuple[_Axis, _Axis, _Axis, _Axis]
"""Four axes. Those that are not real come first, and have negative numbers."""


class _Trial(NamedTuple):
    """What it takes to try one set of bandwidths."""

    h: Floats
    mesh: Mesh
    lefts: Integers
    scales: Floats
    damping: Floats
    sums: Vectors
    """Each target's sums, and later its coefficients."""
    scratch: Vectors


@inlined
def _thinned(anchors: Mesh, h: Floats) -> tuple[Mesh, Integers]:
    """As few of the anchors as the fit needs, and for each anchor the first of two to interpolate from."""
    axes = anchors.sizes.size
    along = anchors.positions
    positions = np.empty(along.shape)
    sizes = np.empty(axes, np.int64)
    lefts = np.empty(along.shape, np.int64)
    for axis in range(axes):
        step = h[axis] * (_TARGET_SPACING if axes == 1 else _TARGET_SPACING_ON_MORE_AXES)
        size = 0
        last = anchors.sizes[axis] - 1
        for i in range(last + 1):
            lefts[axis, i] = size - 1
            if i == 0 or i == last or along[axis, i + 1] - positions[axis, size - 1] > step:
                after = along[axis, i + 1] - along[axis, i] if i < last else 0.0
                lefts[axis, i] += i == 0 or after > along[axis, i] - positions[axis, size - 1]
                positions[axis, size] = along[axis, i]
                size += 1
        sizes[axis] = size
    return Mesh(positions, sizes), lefts


@compiled
def _axis(number: int, groups: Groups, mesh: Mesh, boundaries: Floats, h: Floats) -> _Axis:
    """One axis of a trial's targets, and which of them each anchor's cells reach."""
    if number < 0:
        return _Axis(0.0, 1, h, mesh.sizes, mesh.sizes, mesh.sizes)
    size = mesh.sizes[number]
    period = boundaries[number, PERIOD]
    turns = turns_in(h[number], period)
    positions = np.empty((2 * turns + 1) * size)
    targets = np.empty((2 * turns + 1) * size, np.int64)
    for turn in range(2 * turns + 1):
        for target in range(size):
            positions[turn * size + target] = mesh.positions[number, target] + (turn - turns) * period
            targets[turn * size + target] = target
    firsts = count_among(positions, groups.extents[number, 0, : groups.anchors.sizes[number]], -h[number])
    stops = count_among(positions, groups.extents[number, 1, : groups.anchors.sizes[number]], h[number])
    return _Axis(1 / h[number], size, positions, targets, firsts, stops)


@borrowing
def _reached(axis: _Axis, number: int, homes: Integers, cell: int) -> tuple[int, int]:
    """The range of positions along one axis that a cell reaches."""
    if number < 0:
        return 0, 1
    anchor = np.uint64(homes[np.uint64(cell), np.uint64(number)])
    return axis.firsts[anchor], axis.stops[anchor]


@borrowing
def _step(
    axis: _Axis, number: int, index: int, cell: Vectors, target: int, w: Lanes
) -> tuple[int, Lanes, Lanes]:
    """Take in one more axis: the target's number, the weight and the offset."""
    if number < 0:
        return target, w, w
    u = capped((cell[X + number] - axis.positions[np.uint64(index)]) * axis.inverse)
    return target * axis.size + axis.targets[np.uint64(index)], w * weigh(TRIWEIGHT, u), u


@borrowing
def _add_cells(shape: Shape, sums: Vectors, groups: Groups, basis: Basis, axes: _Axes) -> None:
    """Add every cell to the sums of the targets in its reach, each group in its own lane."""
    a, b, c, d = axes
    homes = groups.homes
    last = shape.axes - 1
    for i in range(homes.shape[0]):
        cell = vectors_of(groups.cells) + i * (X + shape.axes)
        for at_a in range(*_reached(a, last - 3, homes, i)):
            plane, w_a, v_a = _step(a, last - 3, at_a, cell, 0, cell[COUNT])
            for at_b in range(*_reached(b, last - 2, homes, i)):
                sheet, w_b, v_b = _step(b, last - 2, at_b, cell, plane, w_a)
                for at_c in range(*_reached(c, last - 1, homes, i)):
                    line, w_c, v_c = _step(c, last - 1, at_c, cell, sheet, w_b)
                    for at_d in range(*_reached(d, last, homes, i)):
                        target, w, v_d = _step(d, last, at_d, cell, line, w_c)
                        add_moments(sums + target * basis.sums, shape, w, (v_a, v_b, v_c, v_d), cell[Y])


@borrowing
def _fit_others(terms: int, basis: Basis, trial: _Trial, mean: float) -> None:
    """Replace each target's leading sums with the damped coefficients of the other groups."""
    scales = part_of(trial.scales, 0, (terms,))
    beta = trial.scratch
    for target in range(count_targets(trial.mesh)):
        sums = trial.sums + target * basis.sums
        lower = beta + terms
        for k in range(basis.sums):
            sums[k] = others(sums[k])
        ridge = 1 + _RIDGE / where(sums[0] > 1, sums[0] * sums[0], 1)
        for term in range(1, terms):
            sums[basis.pairs[term, term]] *= ridge
        factor(basis, sums, scales, lower)
        coefficients(basis, sums, lower, terms, beta)
        beta[0] = where(sums[0] > 0, beta[0], mean)
        for term in range(terms):
            sums[term] = beta[term] * trial.damping[term]


@borrowing
def _bracket(trial: _Trial, axis: int, home: Integers, side: int) -> int:
    """The target before a cell along an axis, or the one after."""
    return int(min(trial.lefts[axis, np.uint64(home[axis])] + side, trial.mesh.sizes[axis] - 1))


@borrowing
def _predict(axes: int, terms: int, basis: Basis, trial: _Trial, cell: Vectors, home: Integers) -> Lanes:
    """A cell's y as the other groups predict it: the blend of `targets.interpolation`, in SIMD lanes."""
    shares = trial.scratch
    offsets = trial.scratch + 2 * axes
    predicted = spread(0)
    for axis in range(axes):
        start = trial.mesh.positions[axis, np.uint64(_bracket(trial, axis, home, 0))]
        stop = trial.mesh.positions[axis, np.uint64(_bracket(trial, axis, home, 1))]
        shares[2 * axis + 1] = (cell[X + axis] - start) * (1 / (stop - start) if stop > start else 0.0)
        shares[2 * axis] = 1 - shares[2 * axis + 1]
        offsets[2 * axis] = (cell[X + axis] - start) * (1 / trial.h[axis])
        offsets[2 * axis + 1] = (cell[X + axis] - stop) * (1 / trial.h[axis])
    for corner in range(1 << axes):
        target = 0
        share = spread(1)
        for axis in range(axes):
            target = target * trial.mesh.sizes[axis] + _bracket(trial, axis, home, corner >> axis & 1)
            share *= shares[2 * axis + (corner >> axis & 1)]
        fit = trial.sums + target * basis.sums
        value = fit[0]
        for term in range(1, terms):
            part = fit[term]
            for axis in range(axes):
                # The powers of the linear terms are known without a look-up, which unrolls the default.
                power = basis.powers[term, axis] if term > axes else int(term == axis + 1)
                for _ in range(power):
                    part *= offsets[2 * axis + (corner >> axis & 1)]
            value += part
        predicted += share * value
    return predicted


@borrowing
def _error(shape: Shape, terms: int, groups: Groups, basis: Basis, axes: _Axes, trial: _Trial) -> float:
    """The held-out squared error of one trial, less the offsets that differ between groups."""
    least, mean, most = groups.responses
    _add_cells(shape, trial.sums, groups, basis, axes)
    _fit_others(terms, basis, trial, mean)
    error = weight = offset = spread(0)
    for i in range(groups.homes.shape[0]):
        cell = vectors_of(groups.cells) + i * (X + shape.axes)
        predicted = _predict(shape.axes, terms, basis, trial, cell, groups.homes[i])
        miss = where(predicted > least, where(predicted < most, predicted, most), least) - cell[Y]
        weight += cell[SCORING]
        offset += cell[SCORING] * miss
        error += cell[SCORING] * miss * miss
    shared = total(offset) * total(offset) / total(weight) if total(weight) else 0.0
    return float(total(error - where(weight > 0, offset * offset / weight, 0)) + shared)


@compiled
def held_out_error(groups: Groups, basis: Basis, h: Floats) -> float:
    """The squared error of prediction, for a basis with the triweight kernel and no bias correction."""
    mesh, lefts = _thinned(groups.anchors, h)
    last = basis.axes - 1
    given = groups, mesh, basis.boundaries, h
    axes = _axis(last - 3, *given), _axis(last - 2, *given), _axis(last - 1, *given), _axis(last, *given)
    sums = new_vectors(count_targets(mesh) * basis.sums)
    scratch = new_vectors(4 * basis.axes + basis.terms * (basis.terms + 1))
    trial = _Trial(h, mesh, lefts, rescaling(basis, h, h), damping_of(basis.powers), sums, scratch)
    if basis.top_degree == 1 and basis.axes == 1:  # constants unroll the loops of the default settings
        return _error(Shape(1, 1, True, TRIWEIGHT), 2, groups, basis, axes, trial)
    if basis.top_degree == 1 and basis.axes == 2:
        return _error(Shape(2, 1, True, TRIWEIGHT), 3, groups, basis, axes, trial)
    return _error(shape_of(basis), basis.terms, groups, basis, axes, trial)
