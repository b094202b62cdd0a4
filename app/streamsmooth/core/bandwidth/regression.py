"""Chooses a regression's bandwidths from the summary, by cross-validation."""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.cross_validation import held_out_error
from streamsmooth.core.bandwidth.groups import Folds, folds_of
from streamsmooth.core.bandwidth.policy import REGRESSION_RESOLUTION, Policy, last_choice, search_start
from streamsmooth.core.state.layout import Layout, header_of, summary_of
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.jit.decorators import compiled, inlined

_WIDEST = 4  # ranges of the data: the fit is all but global
_STEP = math.log(1.4)
_SCAN_STEP = 3 * _STEP
_NOISE = 30  # a gain of less than this many cells' errors may be chance
_WORSE = 1.25  # than the error at the last choice, which chance moves by about a tenth
_HOLE = 2.5  # in gaps
_LEAST, _MOST = range(2)


@inlined
def _narrowest(profile: Profile) -> float:
    """Discrete values may each stand alone. Others need neighbours: more, the fewer observations each has."""
    return profile.gap * (
        0.9 if profile.discrete else REGRESSION_RESOLUTION + 3 * profile.counts.size / profile.total
    )


@inlined
def _within(logs: float, limits: Floats, axis: int) -> float:
    return float(min(max(logs, limits[_LEAST, axis]), limits[_MOST, axis]))


@inlined
def _error(folds: Folds, basis: Basis, limits: Floats, logs: Floats, moved: int, steps: float) -> float:
    """At these logs of bandwidths, with one of them moved. Errors that rounding could make are all equal."""
    h = np.empty(logs.size)
    for axis in range(h.size):
        h[axis] = math.exp(_within(logs[axis] + steps * _STEP * (axis == moved), limits, axis))
    return max(held_out_error(folds, basis, h), 1e-12 * folds.squares)


@inlined
def _scan(folds: Folds, basis: Basis, limits: Floats, best: Floats) -> float:
    """Find the best of all widths from `best` down, the widest of equals, and return its error."""
    least, logs, widest, step, more = np.inf, np.empty(best.size), best.copy(), 0, True
    while more:
        more = False
        for axis in range(logs.size):
            logs[axis] = _within(widest[axis] - step * _SCAN_STEP, limits, axis)
            more |= logs[axis] > limits[_LEAST, axis]
        error = _error(folds, basis, limits, logs, 0, 0)
        for axis in range(logs.size if error < least or not step else 0):
            best[axis], least = logs[axis], error
        step += 1
    return least


@inlined
def _descend(folds: Folds, basis: Basis, limits: Floats, best: Floats, axis: int, known: float) -> float:
    """Walk downhill along one axis, and finish at the vertex of the parabola through the last three.

    `known` is the error at the start, or NaN. Returns the least that was met.
    """
    step, here = 0, _error(folds, basis, limits, best, axis, 0) if np.isnan(known) else known
    narrower, wider = (
        _error(folds, basis, limits, best, axis, -1),
        _error(folds, basis, limits, best, axis, 1),
    )
    while True:
        at = best[axis] + step * _STEP
        if wider <= here and wider <= narrower and at < limits[_MOST, axis]:
            step, narrower, here = step + 1, here, wider
            wider = _error(folds, basis, limits, best, axis, step + 1)
        elif narrower < here:
            step, wider, here = step - 1, here, narrower
            narrower = _error(folds, basis, limits, best, axis, step - 1)
        else:
            bend, inside = narrower - 2 * here + wider, limits[_LEAST, axis] < at < limits[_MOST, axis]
            vertex = (narrower - wider) / (2 * bend) if inside and bend > 0 else 0.0
            best[axis] = _within(at + vertex * _STEP, limits, axis)
            return here


@inlined
def _search(folds: Folds, basis: Basis, limits: Floats, last: Floats, scan: bool) -> tuple[Floats, float]:
    best: Floats = limits[_MOST].copy()
    plunged = False
    for axis in range(last.size):
        best[axis] = _within(last[axis] + scan * _SCAN_STEP, limits, axis)
    known = _scan(folds, basis, limits, best) if scan else np.nan
    for axis in range(basis.axes):
        known = _descend(folds, basis, limits, best, axis, np.nan if axis else known)
        plunged |= last.size > 0 and best[axis] < last[axis] - _STEP
    if plunged:
        needed = _error(folds, basis, limits, best, 0, 0) * (1 + _NOISE / folds.used)
        for axis in range(basis.axes if _error(folds, basis, limits, last, 0, 0) < needed else 0):
            best[axis] = max(best[axis], min(last[axis] - _STEP, limits[_MOST, axis]))
    return best, known


@inlined
def _folds_and_limits(
    state: Floats, basis: Basis, layout: Layout, profiles: list[Profile]
) -> tuple[Folds, Floats]:
    limits = np.zeros((2, basis.axes))
    for axis, profile in enumerate(profiles):
        if profile.range:
            limits[_MOST, axis] = math.log(_WIDEST * profile.range)
            limits[_LEAST, axis] = min(math.log(_narrowest(profile)), limits[_MOST, axis])
    return folds_of(summary_of(state, header_of(state), basis, layout)), limits


@compiled
def predicts_worse(state: Floats, basis: Basis, layout: Layout, policy: Policy) -> bool:
    """Whether the data have shown something that the last choice is too wide for. It takes one trial."""
    header, profiles = header_of(state), profiles_of(state, basis, layout)
    (folds, limits), last = (
        _folds_and_limits(state, basis, layout, profiles),
        last_choice(header, basis, policy),
    )
    return bool(
        _error(folds, policy.choosing, limits, last, 0, 0) / folds.used > _WORSE * header["chosen_error"]
    )


@compiled
def choose(state: Floats, basis: Basis, layout: Layout, policy: Policy) -> Floats:
    """The bandwidths, for the kernel that chooses, that predict best. An axis without spread gets 1.

    The search goes far below the last choice only for a gain that noise does not explain.
    """
    header, profiles = header_of(state), profiles_of(state, basis, layout)
    folds, limits = _folds_and_limits(state, basis, layout, profiles)
    last, scan = search_start(header, basis, layout, policy, profiles)
    h, error = _search(folds, policy.choosing, limits, last, scan)
    header["chosen_error"] = error / folds.used
    for axis, profile in enumerate(profiles):
        # Predicting a cell from its neighbours takes a bandwidth that also spans the hole.
        hole = _HOLE * profile.gap * folds.dealt / math.exp(h[axis])
        h[axis] = max(
            math.exp(h[axis]) * math.sqrt(max(1 - hole * hole, 0.0)), math.exp(limits[_LEAST, axis])
        )
    return h
