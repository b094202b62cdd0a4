"""When a stream's bandwidth is chosen, what is made of a choice, and how it falls between choices."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.layout import Header, Layout, effective_size, header_of
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums import kernels
from streamsmooth.core.sums.basis import Basis, basis_for
from streamsmooth.jit.decorators import compiled, inlined, portable

DENSITY_RESOLUTION, REGRESSION_RESOLUTION = 0.6, 2.0
"""In gaps between the summary's cells, the least bandwidth of the choosing kernel that does not show them."""
_COUNT_GROWTH = 2, 3
"""A bandwidth is chosen again when the count has grown by this factor, for a density and for a regression."""
_RANGE_GROWTH, _NEW_GROUND = 1.4, 1.15
_TWO_RUNS = 1.4  # about how much the count grows while the summary deals two runs into folds
_FEWEST_BETWEEN = 2000
_SCAN_EVERY = 3
_MEMORY = 0.3, 0.5  # without forgetting and with it
_AT_RESOLUTION = 1.1
_JUMP = math.log(2.5)
_TOO_WIDE, _TOO_NARROW = 1.3, 1.5


class Policy(NamedTuple):
    """How an estimator's streams adapt to their data."""

    choosing: Basis
    """With which bandwidths are chosen. A smooth kernel's error has a steadier minimum."""
    conversion: float
    """From a bandwidth of that kernel, to one of the estimator's own that smooths as much."""
    rate: float
    """The best bandwidth for n observations falls as n ** -rate."""
    recursive_factor: float
    """How much narrower than the best batch bandwidth the latest must be, as the earlier were wider."""
    per_window: bool
    given_targets: bool


def policy_for(basis: Basis, degree: int, *, per_window: bool, given_targets: bool) -> Policy:
    """A density has the degree 1 here."""
    kernel, order = kernels.TRIWEIGHT if basis.regression else kernels.GAUSSIAN, kernels.bias_order(degree)
    ours, theirs = (kernels.canonical_bandwidth(each, degree, basis.axes) for each in (basis.kernel, kernel))
    choosing = basis_for(basis.walls, degree if basis.regression else None, kernel, corrected=False)
    rate = 1 / (basis.axes + 2 * order)
    factor = ((1 - order * rate) ** 2 / (1 + basis.axes * rate)) ** rate
    return Policy(choosing, ours / theirs, rate, factor, per_window, given_targets)


@portable
def usual_bandwidth(header: Header, axis: int) -> float:
    """The geometric mean of the bandwidths with which the observations were folded."""
    return math.exp(header["log_bandwidths"][axis] / header["mass"])


@inlined
def batch_bandwidth(header: Header, policy: Policy, axis: int) -> float:
    """The best bandwidth for folding the stream's observations all at once."""
    return math.exp(header["chosen"][axis] - policy.rate * math.log(effective_size(header)))


@inlined
def _has_grown(header: Header, profiles: list[Profile], factor: float) -> bool:
    grown = False
    for axis, profile in enumerate(profiles):
        grown |= profile.range > factor * header["chosen_range"][axis]
    return grown


@inlined
def has_outgrown(header: Header, profiles: list[Profile]) -> bool:
    """Whether the data now range much further than when the bandwidth was chosen."""
    return _has_grown(header, profiles, _RANGE_GROWTH)


@inlined
def hasten_choice(header: Header, profiles: list[Profile]) -> None:
    """New ground may have a shape of its own, which can be judged as soon as two folds have seen it."""
    if _has_grown(header, profiles, _NEW_GROUND):
        header["next_choice"] = min(header["next_choice"], int(_TWO_RUNS * header["folded"]))


@inlined
def note_resolution(header: Header, basis: Basis, policy: Policy, profiles: list[Profile]) -> None:
    """Record the least bandwidths at which the summary's cells can stand for their observations."""
    gaps = (REGRESSION_RESOLUTION if basis.regression else DENSITY_RESOLUTION) * policy.conversion
    for axis, profile in enumerate(profiles):
        header["resolution"][axis] = gaps * header["joined"][axis] * profile.gap


@inlined
def last_choice(header: Header, basis: Basis, policy: Policy) -> Floats:
    """Its logs as they would be now, for the kernel that chooses."""
    logs = np.empty(basis.axes)
    for axis in range(basis.axes):
        logs[axis] = math.log(batch_bandwidth(header, policy, axis) / policy.conversion)
    return logs


@inlined
def _is_afresh(header: Header, profiles: list[Profile]) -> bool:
    """Whether there is no last choice, or none that is of use."""
    return not header["choices"] or has_outgrown(header, profiles)


@inlined
def search_start(
    header: Header, basis: Basis, layout: Layout, policy: Policy, profiles: list[Profile]
) -> tuple[Floats, bool]:
    """The `last_choice`, if it is of use, and whether to scan all widths."""
    afresh = _is_afresh(header, profiles)
    last = np.empty(0) if afresh else last_choice(header, basis, policy)
    return last, afresh or not layout.rules.half_life or header["choices"] % _SCAN_EVERY == 0


@compiled
def search_start_of(state: Floats, basis: Basis, layout: Layout, policy: Policy) -> tuple[Floats, bool]:
    """The same for a density, whose search is Python's."""
    return search_start(header_of(state), basis, layout, policy, profiles_of(state, basis, layout))


@inlined
def record_choice(
    header: Header, basis: Basis, layout: Layout, policy: Policy, profiles: list[Profile], found: Floats
) -> None:
    """Bandwidth 2 of the regression paper: take in what a search has `found` from all observations so far."""
    afresh = _is_afresh(header, profiles)
    memory = _MEMORY[1] if layout.rules.half_life else _MEMORY[0]
    for axis, profile in enumerate(profiles):
        h, before = found[axis] * policy.conversion, header["chosen"][axis]
        if not 0 < h < np.inf:
            raise ArithmeticError("the search found no bandwidth")
        latest = math.log(h) + policy.rate * math.log(effective_size(header))
        if not afresh and h < _AT_RESOLUTION * header["resolution"][axis]:
            latest = min(latest, before)  # the summary can show nothing finer, so the power law goes on
        if basis.regression and not afresh and latest >= before - _JUMP:
            # Cross-validation is noisy, so its choices are averaged, unless it has found much finer detail.
            latest = memory * before + (1 - memory) * min(latest, before + _JUMP)
        header["chosen"][axis], header["chosen_range"][axis] = latest, profile.range
    header["choices"] += 1


@inlined
def next_choice(header: Header, basis: Basis, layout: Layout) -> int:
    """The count at which to choose again. A stream that forgets does so as often as it renews its memory."""
    renewal = max(effective_size(header), _FEWEST_BETWEEN) if layout.rules.half_life else np.inf
    return int(header["folded"] + min((_COUNT_GROWTH[int(basis.regression)] - 1) * header["folded"], renewal))


@inlined
def schedule_ahead(header: Header, basis: Basis, policy: Policy) -> None:
    """Let the coming windows follow the power law from the latest choice."""
    # Once forgetting holds the effective size steady, the earlier windows were no wider.
    factor = policy.recursive_factor ** (effective_size(header) / (header["folded"] + header["held"]))
    for axis in range(basis.axes):
        header["scale"][axis] = math.exp(header["chosen"][axis]) * factor
    header["rate"] = policy.rate


@inlined
def needs_rebuilding(header: Header, policy: Policy, h: Floats) -> bool:
    """Whether the sums' bandwidths were far from the latest choice. Writes those with which to redo them."""
    needed = False
    for axis in range(h.size):
        usual, best = usual_bandwidth(header, axis), batch_bandwidth(header, policy, axis)
        h[axis] = max(best, header["resolution"][axis])
        both_global = min(usual, best) > header["chosen_range"][axis]
        needed |= (usual > _TOO_WIDE * h[axis] or usual * _TOO_NARROW < best) and not both_global
    return needed
