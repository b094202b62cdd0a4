"""Where a stream's automatic targets should be, given its data and its bandwidth."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.header import Header, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.sums import kernels
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.sums.boundaries import LEAST, MOST, period_of
from streamsmooth.core.targets.lattice import FINE_ENOUGH, even_lattice, refine
from streamsmooth.core.targets.mesh import Mesh
from streamsmooth.jit.decorators import compiled, inlined

_USELESS = 8  # half-widths: only such a spacing is worth giving up a given bandwidth's exact sums
_SHRUNK = 4  # the targets follow a range that has shrunk only when it has by this factor
_GAUSSIAN_MARGIN = 4  # deviations, beyond which its weight is a 3,000th of the peak
_COARSE_ONE_IN = 8  # of the targets start evenly spaced, so that no stretch is left without any


@inlined
def _span(header: Header, axis: int, profile: Profile, margin: float) -> tuple[float, float]:
    """The range to cover. It does not shrink a little, which would throw away exact sums."""
    least = profile.positions[0] - margin
    most = profile.positions[-1] + margin
    before = header["span"]
    if header["sizes"][axis] and before[1, axis] - before[0, axis] < _SHRUNK * (most - least):
        least = min(least, before[0, axis])
        most = max(most, before[1, axis])
    before[0, axis] = least
    before[1, axis] = most
    return least, most


@inlined
def _lattice(span: tuple[float, float], capacity: int, period: float) -> Floats:
    """An even lattice over the span, or over one whole period."""
    return (
        even_lattice(0.0, 1.0, capacity, period) if period else even_lattice(span[0], span[1], capacity, 1.0)
    )


@inlined
def _values(profile: Profile, period: float) -> Floats:
    """A discrete axis's values as its positions. On a circle, the start is repeated as the end."""
    targets = np.full(profile.positions.size + (period > 0 and profile.positions[0] == 0), period)
    for i, position in enumerate(profile.positions):
        targets[i] = position
    return targets


@compiled
def _plan_axis(state: Floats, basis: Basis, rules: Rules, axis: int, profile: Profile, h: float) -> Floats:
    """One axis's positions, for the bandwidth h."""
    header = header_of(state)
    capacity = header["position_capacity"]
    automatic = not rules.bandwidth_given
    least = basis.boundaries[axis, LEAST]
    most = basis.boundaries[axis, MOST]
    period = period_of(basis.boundaries, axis)
    # With every lattice point in reach of the data in being, one that is added later has missed nothing.
    reach = _GAUSSIAN_MARGIN * h if basis.kernel == kernels.GAUSSIAN else h
    margin = 0.0 if automatic and basis.regression else reach
    start, stop = (least, most) if period else _span(header, axis, profile, margin)
    span = (max(start, least), min(stop, most))
    width = half_width(basis, h)
    on_values = automatic and basis.regression and profile.discrete and profile.positions.size < capacity
    targets = _values(profile, period) if on_values else _lattice(span, capacity, period)
    widest = width * (FINE_ENOUGH if automatic else _USELESS)
    if not on_values and targets.size > 1 and targets[1] - targets[0] > widest:
        present = mesh_of(state, rules).positions[axis, : header["sizes"][axis]]
        coarse = _lattice(span, max(capacity // _COARSE_ONE_IN, 3), period)
        targets = refine(coarse, span, capacity, profile, max(width, margin), basis.regression, present)
    for i in range(targets.size):
        targets[i] = min(max(targets[i], least), most)
    if header["on_values"][axis] and not on_values:
        # A bandwidth that kept the values apart would miss them from a lattice, so have it chosen afresh.
        header["chosen_range"][axis] = 0
    header["on_values"][axis] = on_values
    header["covered"][0, axis] = targets[0] + margin * (targets[0] > least)
    header["covered"][1, axis] = targets[-1] - margin * (targets[-1] < most)
    return targets


@inlined
def plan_targets(state: Floats, basis: Basis, rules: Rules, profiles: list[Profile], h: Floats) -> Mesh:
    """The targets that the stream should have. Its header notes which data they will cover."""
    mesh = Mesh(np.zeros((basis.axes, header_of(state)["position_capacity"])), np.empty(basis.axes, np.int64))
    for axis, profile in enumerate(profiles):
        targets = _plan_axis(state, basis, rules, axis, profile, h[axis])
        mesh.sizes[axis] = targets.size
        for i, target in enumerate(targets):
            mesh.positions[axis, i] = target
    return mesh
