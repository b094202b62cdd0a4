"""When a stream's bandwidth is chosen, what is made of a choice, and how it falls between choices."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.header import Header, effective_size, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums import kernels
from streamsmooth.core.sums.basis import Basis, basis_for
from streamsmooth.jit.decorators import compiled, inlined, portable

# In gaps between the summary's cells, the least bandwidth of the selection kernel that does not show them.
DENSITY_RESOLUTION = 0.6
REGRESSION_RESOLUTION = 2.0
_AT_RESOLUTION = 1.1  # a choice within this factor of the resolution was held up by it

# A bandwidth is chosen again when the count has grown by this factor. Doing so more often gains about 1% in
# error, and is most of a new stream's cost.
_DENSITY_COUNT_GROWTH = 2
_REGRESSION_COUNT_GROWTH = 3
# With forgetting it is chosen whenever the memory is renewed, but to bound the cost only every so many
# observations; and for the shortest half-lives, every second renewal down to a quarter of that.
_BETWEEN_CHOICES = 2000
_OUTGROWN = 1.4  # a range that has grown by this factor is a new problem, and the last choice is dropped
_SHRUNK = 2  # so is one that has shrunk by this factor, which is more than a tail does as it fades
_RESCALED = 4  # or cells that are closer or further apart by this factor, which chance does not reach
_NEW_GROUND = 1.15  # by this factor, it may have a shape of its own
_TWO_RUNS = 1.4  # about how much the count grows while the summary deals two runs into groups
_CROWDED_REVIEWS = 10  # a crowding stream is reviewed when it has grown by one part in so many
_SCAN_EVERY = 3  # choices: a stream that forgets chooses often, and between scans only walks downhill

# The last choice's share in the average with a new one. With forgetting there are more, and noisier.
_MEMORY = 0.3
_FORGETTING_MEMORY = 0.5
_JUMP = math.log(2.5)  # further than cross-validation moves by chance

# Sums are rebuilt when their bandwidth is off by these factors. Bias grows faster than variance does, and
# either costs about a fifth more error.
_TOO_WIDE = 1.3
_TOO_NARROW = 1.5


class Policy(NamedTuple):
    """How an estimator's streams adapt to their data."""

    selection: Basis
    """The basis with which bandwidths are chosen. Its kernel is smooth, since a one's minimum is steadier."""
    conversion: float
    """The factor from a bandwidth of the selection kernel, to one of the estimator's that smooths as much."""
    rate: float
    """The best bandwidth for n observations falls as n ** -rate."""
    recursive_factor: float
    """How much narrower than the best batch bandwidth the latest must be, as the earlier were wider."""
    per_window: bool
    """Whether the bandwidth is the average of choices from single windows."""
    given_targets: bool


def policy_for(basis: Basis, degree: int, *, per_window: bool, given_targets: bool) -> Policy:
    """The policy of an estimator with this basis. A density has the degree 1 here."""
    kernel = kernels.TRIWEIGHT if basis.regression else kernels.GAUSSIAN
    order = kernels.bias_order(degree)
    ours, theirs = (kernels.canonical_bandwidth(each, degree, basis.axes) for each in (basis.kernel, kernel))
    selection = basis_for(basis.boundaries, degree if basis.regression else None, kernel, corrected=False)
    rate = 1 / (basis.axes + 2 * order)
    factor = ((1 - order * rate) ** 2 / (1 + basis.axes * rate)) ** rate
    return Policy(selection, ours / theirs, rate, factor, per_window, given_targets)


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
    """Whether any axis's range has grown by this factor since the bandwidth was chosen."""
    grown = False
    for axis, profile in enumerate(profiles):
        grown |= profile.range > factor * header["chosen_range"][axis]
    return grown


@inlined
def scale_has_changed(header: Header, profiles: list[Profile]) -> bool:
    """Whether the data's range, or the scale of most of them, is far from that at the last choice."""
    changed = _has_grown(header, profiles, _OUTGROWN)
    for axis, profile in enumerate(profiles):
        changed |= profile.range * _SHRUNK < header["chosen_range"][axis]
        gaps = profile.gap, header["chosen_gap"][axis]
        changed |= 0 < min(gaps) * _RESCALED < max(gaps)
    return changed


@inlined
def hasten_choice(header: Header, profiles: list[Profile]) -> None:
    """Bring the next choice forward if the data have reached new ground, to when two groups have seen it."""
    if _has_grown(header, profiles, _NEW_GROUND):
        header["next_choice"] = min(header["next_choice"], int(_TWO_RUNS * header["folded"]))


@inlined
def hasten_review(header: Header, rules: Rules) -> None:
    """Bring the next review forward, because the data are crowding into a small part of their range."""
    if not rules.bandwidth_given:
        wait = max(int(effective_size(header) / _CROWDED_REVIEWS), _BETWEEN_CHOICES // 4)
        header["next_review"] = min(header["next_review"], header["folded"] + wait)


@inlined
def note_resolution(header: Header, basis: Basis, policy: Policy, profiles: list[Profile]) -> None:
    """Record the least bandwidths at which the summary's cells can stand for their observations."""
    gaps = (REGRESSION_RESOLUTION if basis.regression else DENSITY_RESOLUTION) * policy.conversion
    for axis, profile in enumerate(profiles):
        header["resolution"][axis] = gaps * header["merged"][axis] * profile.gap


@inlined
def last_choice(header: Header, axes: int, policy: Policy) -> Floats:
    """The logs of the last chosen bandwidths, brought to today's count and to the selection kernel."""
    logs = np.empty(axes)
    for axis in range(axes):
        logs[axis] = math.log(batch_bandwidth(header, policy, axis) / policy.conversion)
    return logs


@inlined
def _starts_afresh(header: Header, profiles: list[Profile]) -> bool:
    """Whether there is no last choice, or none that is of use."""
    return not header["choices"] or scale_has_changed(header, profiles)


@inlined
def search_start(
    header: Header, rules: Rules, policy: Policy, profiles: list[Profile]
) -> tuple[Floats, bool]:
    """Where a search starts: the `last_choice`, or nothing if that is of no use; and whether it scans."""
    afresh = _starts_afresh(header, profiles)
    last = np.empty(0) if afresh else last_choice(header, rules.axes, policy)
    return last, afresh or not rules.half_life or header["choices"] % _SCAN_EVERY == 0


@compiled
def search_start_of(state: Floats, rules: Rules, policy: Policy) -> tuple[Floats, bool]:
    """`search_start` for Python, in which a density's search is written."""
    return search_start(header_of(state), rules, policy, profiles_of(state, rules))


@inlined
def record_choice(
    header: Header, basis: Basis, rules: Rules, policy: Policy, profiles: list[Profile], found: Floats
) -> None:
    """Bandwidth 2 of the regression paper: take in what a search has `found` from all observations so far."""
    afresh = _starts_afresh(header, profiles)
    memory = _FORGETTING_MEMORY if rules.half_life else _MEMORY
    for axis, profile in enumerate(profiles):
        h = found[axis] * policy.conversion
        before = header["chosen"][axis]
        if not 0 < h < np.inf:
            raise ArithmeticError("the search found no bandwidth")
        latest = math.log(h) + policy.rate * math.log(effective_size(header))
        if not afresh and h < _AT_RESOLUTION * header["resolution"][axis]:
            latest = min(latest, before)  # the summary can show nothing finer, so the power law goes on
        if basis.regression and not afresh and latest >= before - _JUMP:
            # Cross-validation is noisy, so its choices are averaged, unless it has found much finer detail.
            latest = memory * before + (1 - memory) * min(latest, before + _JUMP)
        header["chosen"][axis] = latest
        header["chosen_range"][axis] = profile.range
        header["chosen_gap"][axis] = profile.gap
    header["choices"] += 1


@inlined
def next_choice(header: Header, basis: Basis, rules: Rules) -> int:
    """The count at which to choose again. A stream that forgets does so as often as it renews its memory."""
    growth = _REGRESSION_COUNT_GROWTH if basis.regression else _DENSITY_COUNT_GROWTH
    wait = float((growth - 1) * header["folded"])
    if rules.half_life:
        renewal = effective_size(header)
        wait = min(wait, max(renewal, min(2 * renewal, _BETWEEN_CHOICES), _BETWEEN_CHOICES / 4))
    return int(header["folded"] + wait)


@inlined
def schedule_bandwidths(header: Header, basis: Basis, policy: Policy) -> None:
    """Let the coming windows follow the power law from the latest choice."""
    # Once forgetting holds the effective size steady, the earlier windows were no wider.
    factor = policy.recursive_factor ** (effective_size(header) / (header["folded"] + header["buffered"]))
    for axis in range(basis.axes):
        header["scale"][axis] = math.exp(header["chosen"][axis]) * factor
    header["rate"] = policy.rate


@inlined
def needs_rebuilding(header: Header, policy: Policy, h: Floats) -> bool:
    """Whether the sums' bandwidths were far from the latest choice. Writes to h those to rebuild with."""
    needed = False
    for axis in range(h.size):
        usual = usual_bandwidth(header, axis)
        best = batch_bandwidth(header, policy, axis)
        h[axis] = max(best, header["resolution"][axis])
        both_global = min(usual, best) > header["chosen_range"][axis]
        needed |= (usual > _TOO_WIDE * h[axis] or usual * _TOO_NARROW < best) and not both_global
    return needed
