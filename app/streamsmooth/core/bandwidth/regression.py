"""Chooses a regression's bandwidths from the summary, by cross-validation."""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.cross_validation import held_out_error
from streamsmooth.core.bandwidth.groups import Groups, groups_of
from streamsmooth.core.bandwidth.policy import REGRESSION_RESOLUTION, Policy, last_choice, search_start
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import summary_of
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.extremes import has_two_values
from streamsmooth.jit.decorators import compiled, inlined

_WIDEST = 4  # ranges of the data: the fit is all but global
# Among few events cross-validation often misses a real shape, and so would the intervals of a global fit.
_WIDEST_FOR_PROPORTIONS = 0.4
_STEP = math.log(1.4)  # near its minimum the error is a parabola over steps of this size
_SCAN_STEP = 3 * _STEP  # fine enough to land in the right valley
_NOISE = 30  # a gain of less than this many cells' errors may be chance
_WORSE = 1.25  # than the error at the last choice, which chance moves by about a tenth
_HOLE = 2.5  # in gaps: the bandwidth that a left-out cell's neighbours need just to reach it
_WITHIN_ONE_VALUE = 0.9  # in gaps: a bandwidth that keeps discrete values apart
_SPARSE_GAPS = 3  # further gaps of bandwidth when each cell has only one observation
_ROUNDING = 1e-12  # of the sum of squares: errors below it are all equal
_LEAST, _MOST = range(2)


@inlined
def _narrowest(profile: Profile, capacity: float) -> float:
    """The least bandwidth to try on an axis. Discrete values may stand alone if each can have a target."""
    if profile.discrete and profile.positions.size < capacity:
        return profile.gap * _WITHIN_ONE_VALUE
    return profile.gap * (REGRESSION_RESOLUTION + _SPARSE_GAPS * profile.counts.size / profile.total)


@inlined
def _within(logs: float, limits: Floats, axis: int) -> float:
    """The log of a bandwidth, kept within an axis's limits."""
    return float(min(max(logs, limits[_LEAST, axis]), limits[_MOST, axis]))


@inlined
def _error(groups: Groups, basis: Basis, limits: Floats, logs: Floats, moved: int, steps: float) -> float:
    """The cross-validated error at these logs of bandwidths, with the axis `moved` shifted by some steps."""
    h = np.empty(logs.size)
    for axis in range(h.size):
        h[axis] = math.exp(_within(logs[axis] + steps * _STEP * (axis == moved), limits, axis))
    return max(held_out_error(groups, basis, h), _ROUNDING * groups.squares)


@inlined
def _scan(groups: Groups, basis: Basis, limits: Floats, best: Floats) -> float:
    """Find the best of all widths from `best` down, the widest of equals, and return its error."""
    least = np.inf
    logs = np.empty(best.size)
    widest = best.copy()
    step = 0
    more = True
    while more:
        more = False
        for axis in range(logs.size):
            logs[axis] = _within(widest[axis] - step * _SCAN_STEP, limits, axis)
            more |= logs[axis] > limits[_LEAST, axis]
        error = _error(groups, basis, limits, logs, 0, 0)
        if error < least or step == 0:
            least = error
            for axis in range(logs.size):
                best[axis] = logs[axis]
        step += 1
    return least


@inlined
def _descend(groups: Groups, basis: Basis, limits: Floats, best: Floats, axis: int, known: float) -> float:
    """Walk downhill along one axis, and finish at the vertex of the parabola through the last three.

    `known` is the error at the start, or NaN. Returns the least that was met.
    """
    step = 0
    here = _error(groups, basis, limits, best, axis, 0) if np.isnan(known) else known
    narrower = _error(groups, basis, limits, best, axis, -1)
    wider = _error(groups, basis, limits, best, axis, 1)
    while True:
        at = best[axis] + step * _STEP
        if wider <= here and wider <= narrower and at < limits[_MOST, axis]:
            step += 1
            narrower = here
            here = wider
            wider = _error(groups, basis, limits, best, axis, step + 1)
        elif narrower < here:
            step -= 1
            wider = here
            here = narrower
            narrower = _error(groups, basis, limits, best, axis, step - 1)
        else:
            bend = narrower - 2 * here + wider
            inside = limits[_LEAST, axis] < at < limits[_MOST, axis]
            vertex = (narrower - wider) / (2 * bend) if inside and bend > 0 else 0.0
            best[axis] = _within(at + vertex * _STEP, limits, axis)
            return here


@inlined
def _search(groups: Groups, basis: Basis, limits: Floats, last: Floats, scan: bool) -> tuple[Floats, float]:
    """The logs of the best bandwidths, and their error.

    The search goes far below the `last` choice only for a gain that noise does not explain.
    """
    best: Floats = limits[_MOST].copy()
    plunged = False
    for axis in range(last.size):
        best[axis] = _within(last[axis] + scan * _SCAN_STEP, limits, axis)
    known = _scan(groups, basis, limits, best) if scan else np.nan
    for axis in range(basis.axes):
        known = _descend(groups, basis, limits, best, axis, np.nan if axis else known)
        plunged |= last.size > 0 and best[axis] < last[axis] - _STEP
    if plunged:
        needed = _error(groups, basis, limits, best, 0, 0) * (1 + _NOISE / groups.used)
        if _error(groups, basis, limits, last, 0, 0) < needed:
            for axis in range(basis.axes):
                best[axis] = max(best[axis], min(last[axis] - _STEP, limits[_MOST, axis]))
    return best, known


@inlined
def _groups_and_limits(
    state: Floats, rules: Rules, policy: Policy, profiles: list[Profile]
) -> tuple[Groups, Floats]:
    """The summary made ready for cross-validation, and the logs of the bandwidths to search between."""
    limits = np.zeros((2, rules.axes))
    capacity = np.inf if policy.given_targets else header_of(state)["position_capacity"]
    for axis, profile in enumerate(profiles):
        if profile.range:
            narrowest = _narrowest(profile, capacity)
            widest = _WIDEST * profile.range
            if has_two_values(header_of(state)):
                widest = min(widest, max(_WIDEST_FOR_PROPORTIONS * profile.range, narrowest))
            limits[_MOST, axis] = math.log(widest)
            limits[_LEAST, axis] = math.log(min(narrowest, widest))
    return groups_of(summary_of(state, rules)), limits


@compiled
def predicts_worse(state: Floats, basis: Basis, rules: Rules, policy: Policy) -> bool:
    """Whether the data have shown something that the last choice is too wide for. It takes one trial."""
    header = header_of(state)
    profiles = profiles_of(state, rules)
    groups, limits = _groups_and_limits(state, rules, policy, profiles)
    last = last_choice(header, rules.axes, policy)
    return bool(
        _error(groups, policy.selection, limits, last, 0, 0) / groups.used > _WORSE * header["chosen_error"]
    )


@compiled
def choose(state: Floats, basis: Basis, rules: Rules, policy: Policy) -> Floats:
    """The bandwidths of the selection kernel that predict best. An axis without spread gets 1."""
    header = header_of(state)
    profiles = profiles_of(state, rules)
    groups, limits = _groups_and_limits(state, rules, policy, profiles)
    last, scan = search_start(header, rules, policy, profiles)
    h, error = _search(groups, policy.selection, limits, last, scan)
    header["chosen_error"] = error / groups.used
    for axis, profile in enumerate(profiles):
        # Predicting a cell from its neighbours takes a bandwidth that also spans the hole.
        hole = _HOLE * profile.gap * groups.dealt / math.exp(h[axis])
        h[axis] = max(
            math.exp(h[axis]) * math.sqrt(max(1 - hole * hole, 0.0)), math.exp(limits[_LEAST, axis])
        )
    return h
