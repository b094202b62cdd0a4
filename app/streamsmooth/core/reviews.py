"""Reviews: the steps by which a stream gets its bandwidth and targets, and adapts them at set counts.

Python chooses a bandwidth between two of these steps, so that a regression never compiles a density's
search. Every step depends on the stream's own observations alone, so a replay repeats it exactly.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.policy import (
    Policy,
    batch_bandwidth,
    hasten_choice,
    needs_rebuilding,
    next_choice,
    note_resolution,
    record_choice,
    scale_has_changed,
    schedule_bandwidths,
    usual_bandwidth,
)
from streamsmooth.core.batches import fold_buffer
from streamsmooth.core.distribution.adding import add_to_sketch
from streamsmooth.core.sorting import order_statistic
from streamsmooth.core.state.header import Header, effective_size, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import buffer_of, sketch_of, summary_of
from streamsmooth.core.summary.adding import free_faded_anchors, summarise
from streamsmooth.core.summary.profiles import Profile, profiles_of, profiles_with
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.extremes import note_extremes
from streamsmooth.core.sums.forgetting import weigh_rows
from streamsmooth.core.sums.windows import fold_windows, is_covered, segment_end
from streamsmooth.core.targets.planning import plan_targets
from streamsmooth.core.targets.retargeting import move_targets, rebuild_sums, set_targets
from streamsmooth.jit.decorators import compiled, inlined

# The fewest observations between two regular reviews. A regression's also tests its bandwidth, so it is
# worth its cost sooner.
_REGRESSION_REVIEW_GAP = 1000
_DENSITY_REVIEW_GAP = 5000


@inlined
def _schedule_next_review(header: Header, basis: Basis, policy: Policy, profiles: list[Profile]) -> None:
    """Set the bandwidths until the next review, its count, and the data that would bring it forward."""
    schedule_bandwidths(header, basis, policy)
    due = header["next_review"]  # data that keep leaving the targets must not put it off
    if due <= header["folded"]:
        gap = _REGRESSION_REVIEW_GAP if basis.regression else _DENSITY_REVIEW_GAP
        due = header["folded"] + max(int(effective_size(header)) // 2, gap)
    header["next_review"] = 0 if policy.per_window else min(due, header["next_choice"])
    for axis, profile in enumerate(profiles):
        if not profile.range:  # the bandwidth means nothing until there is a second value
            header["covered"][0, axis] = header["covered"][1, axis] = profile.positions[0]
        elif policy.given_targets:
            header["covered"][0, axis] = -np.inf
            header["covered"][1, axis] = np.inf


@compiled
def summarise_warmup(state: Floats, warming: Floats, basis: Basis, rules: Rules) -> tuple[Floats, Floats]:
    """Start a state that has only a warming stream's header. Returns that stream's rows and their weights."""
    header = header_of(state)
    rows = buffer_of(warming, rules).copy()
    header["buffered"] = 0
    header["warmed_up"] = 1
    weights = weigh_rows(state, basis, rules, rows, warming)
    header["segment_end"] = segment_end(header, rules)
    if basis.regression:
        header["y_centre"] = order_statistic(rows[:, basis.axes].copy(), rows.shape[0] // 2)
        for i in range(rows.shape[0]):
            rows[i, basis.axes] -= header["y_centre"]
        note_extremes(header, rows, basis.axes)
    if rules.summarised:
        summarise(summary_of(state, rules), rows, weights)
    if rules.sketched:
        add_to_sketch(sketch_of(state), rows, weights)
    return rows, weights


@compiled
def fold_warmup(
    state: Floats, basis: Basis, rules: Rules, policy: Policy, rows: Floats, weights: Floats, choice: Floats
) -> None:
    """Place the first targets and fold the warm-up in. `choice` has the chosen bandwidths, or is empty."""
    header = header_of(state)
    automatic = not rules.bandwidth_given
    # A cell's mean falls short of its furthest observation, and exact targets must reach that too.
    profiles = profiles_of(state, rules) if automatic else profiles_with(state, rules, rows)
    if choice.size:
        note_resolution(header, basis, policy, profiles)
        record_choice(header, basis, rules, policy, profiles, choice)
    for axis in range(basis.axes):
        if automatic:
            header["scale"][axis] = batch_bandwidth(header, policy, axis)
        h = header["scale"][axis] * float(rules.window) ** -header["rate"]
        header["unit"][axis] = header["bandwidth"][axis] = h
    if not policy.given_targets:
        set_targets(state, basis, rules, plan_targets(state, basis, rules, profiles, header["bandwidth"][:]))
    fold_windows(state, basis, rules, rows, weights)
    if automatic:
        header["next_choice"] = next_choice(header, basis, rules)
        _schedule_next_review(header, basis, policy, profiles)


@compiled
def review(state: Floats, basis: Basis, rules: Rules, policy: Policy, choice: Floats) -> bool:
    """Take in a choice of bandwidths, which may be empty, and move the targets to suit the data.

    Returns True, having moved nothing, if a choice is due and none was given.
    """
    header = header_of(state)
    profiles = profiles_of(state, rules)
    note_resolution(header, basis, policy, profiles)
    if choice.size:
        record_choice(header, basis, rules, policy, profiles, choice)
        header["next_choice"] = next_choice(header, basis, rules)
    elif not policy.per_window and (
        header["folded"] >= header["next_choice"] or scale_has_changed(header, profiles)
    ):
        return True
    hasten_choice(header, profiles)
    h = np.empty(basis.axes)
    if (choice.size or policy.per_window) and needs_rebuilding(header, policy, h):
        if not policy.given_targets:
            set_targets(state, basis, rules, plan_targets(state, basis, rules, profiles, h))
        rebuild_sums(state, basis, rules, h)
    elif not policy.given_targets:
        for axis in range(basis.axes):
            h[axis] = usual_bandwidth(header, axis)
        move_targets(state, basis, rules, plan_targets(state, basis, rules, profiles, h))
    _schedule_next_review(header, basis, policy, profiles)
    return False


@compiled
def finish_window(state: Floats, basis: Basis, rules: Rules, policy: Policy) -> bool:
    """Fold the buffer in, at the targets that it calls for. Returns whether a choice of bandwidths is due."""
    header = header_of(state)
    covered = is_covered(state, rules)
    if not covered and not policy.given_targets:
        profiles = profiles_with(state, rules, buffer_of(state, rules))
        move_targets(state, basis, rules, plan_targets(state, basis, rules, profiles, header["bandwidth"][:]))
    if policy.per_window:
        schedule_bandwidths(header, basis, policy)
    fold_buffer(state, basis, rules)
    if rules.bandwidth_given or (covered and header["folded"] < header["next_review"]):
        return False
    if rules.half_life and header["folded"] >= header["next_review"]:
        free_faded_anchors(summary_of(state, rules))
    return review(state, basis, rules, policy, np.empty(0))
