"""The steps by which a stream settles, and adapts to its data at set counts.

A bandwidth is sought between two of these steps, so that a regression never compiles a density's search.
Every step depends on the stream's own observations alone, so a replay repeats it exactly.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.policy import (
    Policy,
    batch_bandwidth,
    has_outgrown,
    hasten_choice,
    needs_rebuilding,
    next_choice,
    note_resolution,
    record_choice,
    schedule_ahead,
    usual_bandwidth,
)
from streamsmooth.core.batches import fold_held
from streamsmooth.core.sorting import ranked
from streamsmooth.core.state.layout import (
    Header,
    Layout,
    effective_size,
    header_of,
    held_of,
    summary_of,
    times_of,
)
from streamsmooth.core.summary.adding import summarise
from streamsmooth.core.summary.profiles import Profile, profiles_of, profiles_with
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.forgetting import age
from streamsmooth.core.sums.windows import block_end, fold_windows, is_served
from streamsmooth.core.targets.planning import plan
from streamsmooth.core.targets.retargeting import lay_out, move, rebuild
from streamsmooth.jit.decorators import compiled, inlined

_FEWEST_BETWEEN = 5000, 1000  # for a density and for a regression


@inlined
def _look_ahead(header: Header, basis: Basis, policy: Policy, profiles: list[Profile]) -> None:
    """Set the bandwidths until the next visit, and what calls for that."""
    schedule_ahead(header, basis, policy)
    due = header["next_visit"]  # data that keep leaving the targets must not put it off
    if due <= header["folded"]:
        due = header["folded"] + max(int(effective_size(header)) // 2, _FEWEST_BETWEEN[int(basis.regression)])
    header["next_visit"] = 0 if policy.per_window else min(due, header["next_choice"])
    for axis, profile in enumerate(profiles):
        if not profile.range:  # the bandwidth means nothing until there is a second value
            header["served"][0, axis] = header["served"][1, axis] = profile.positions[0]
        elif policy.given_targets:
            header["served"][0, axis], header["served"][1, axis] = -np.inf, np.inf


@compiled
def summarise_warmup(state: Floats, young: Floats, basis: Basis, layout: Layout) -> tuple[Floats, Floats]:
    """Start a blank state that has a young one's header. Returns the young one's rows, and their worth."""
    header, before = header_of(state), header_of(young)
    rows = held_of(young, layout.columns, before["held"]).copy()
    header["held"], header["room"], header["settled"] = 0, layout.rules.window, 1
    worth = age(state, basis, layout, rows.shape[0], times_of(young, before, layout))
    header["block_end"] = block_end(header, layout)
    if basis.regression:
        header["y_centre"] = ranked(rows[:, basis.axes].copy(), rows.shape[0] // 2)
        for i in range(rows.shape[0]):
            rows[i, basis.axes] -= header["y_centre"]
    if layout.anchors:
        summarise(summary_of(state, header, basis, layout), rows, worth)
    return rows, worth


@compiled
def settle(
    state: Floats, basis: Basis, layout: Layout, policy: Policy, warmup: tuple[Floats, Floats], found: Floats
) -> None:
    """Place the first targets and fold the warm-up in. `found` is a search's bandwidths, or empty."""
    (rows, worth), header, chosen = warmup, header_of(state), not layout.rules.scheduled
    # A cell's mean falls short of its furthest observation, and exact targets must reach that too.
    profiles = profiles_with(state, basis, layout, rows[: 0 if chosen else rows.shape[0]])
    if found.size:
        note_resolution(header, basis, policy, profiles)
        record_choice(header, basis, layout, policy, profiles, found)
    for axis in range(basis.axes):
        if chosen:
            header["scale"][axis] = batch_bandwidth(header, policy, axis)
        h = header["scale"][axis] * float(layout.rules.window) ** -header["rate"]
        header["unit"][axis] = header["bandwidth"][axis] = h
    if not policy.given_targets:
        lay_out(state, basis, layout, plan(state, basis, layout, profiles, header["bandwidth"][:]))
    fold_windows(state, basis, layout, rows, worth)
    if chosen:
        header["next_choice"] = next_choice(header, basis, layout)
        _look_ahead(header, basis, policy, profiles)


@compiled
def adapt(state: Floats, basis: Basis, layout: Layout, policy: Policy, found: Floats) -> bool:
    """Finish a visit with what a search has `found`. Without that, return at once if a search is due."""
    header, h = header_of(state), np.empty(basis.axes)
    profiles = profiles_of(state, basis, layout)
    note_resolution(header, basis, policy, profiles)
    if found.size:
        record_choice(header, basis, layout, policy, profiles, found)
        header["next_choice"] = next_choice(header, basis, layout)
    elif not policy.per_window and (
        header["folded"] >= header["next_choice"] or has_outgrown(header, profiles)
    ):
        return True
    hasten_choice(header, profiles)
    if (found.size or policy.per_window) and needs_rebuilding(header, policy, h):
        if not policy.given_targets:
            lay_out(state, basis, layout, plan(state, basis, layout, profiles, h))
        rebuild(state, basis, layout, h)
    elif not policy.given_targets:
        for axis in range(basis.axes):
            h[axis] = usual_bandwidth(header, axis)
        move(state, basis, layout, plan(state, basis, layout, profiles, h))
    _look_ahead(header, basis, policy, profiles)
    return False


@compiled
def finish_window(state: Floats, basis: Basis, layout: Layout, policy: Policy) -> bool:
    """Fold the held observations in, at the targets that they call for. Returns whether a search is due."""
    header, served = header_of(state), is_served(state, basis, layout)
    if not served and not policy.given_targets:
        profiles = profiles_with(state, basis, layout, held_of(state, layout.columns, header["held"]))
        move(state, basis, layout, plan(state, basis, layout, profiles, header["bandwidth"][:]))
    if policy.per_window:
        schedule_ahead(header, basis, policy)
    fold_held(state, basis, layout)
    if layout.rules.scheduled or (served and header["folded"] < header["next_visit"]):
        return False
    return adapt(state, basis, layout, policy, np.empty(0))
