"""Where a stream's automatic targets should be, given its data and its bandwidth."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.state.layout import Header, Layout, header_of, mesh_of
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.sums import kernels
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.sums.boundaries import LEAST, MOST, period_of
from streamsmooth.core.targets.lattice import even_lattice, refine
from streamsmooth.core.targets.mesh import Mesh
from streamsmooth.jit.decorators import compiled, inlined

_FINE_ENOUGH = 1 / 3  # of a half-width
_USELESS = 8  # half-widths: only such a spacing is worth giving up a given bandwidth's exact sums
_SHRUNK = 4


@inlined
def _span(header: Header, axis: int, profile: Profile, margin: float) -> tuple[float, float]:
    """The range to cover. It does not shrink a little, which would throw away exact sums."""
    least, most, before = profile.positions[0] - margin, profile.positions[-1] + margin, header["span"]
    if header["sizes"][axis] and before[1, axis] - before[0, axis] < _SHRUNK * (most - least):
        least, most = min(least, before[0, axis]), max(most, before[1, axis])
    before[0, axis], before[1, axis] = least, most
    return least, most


@inlined
def _lattice(span: tuple[float, float], room: int, period: float) -> Floats:
    return even_lattice(0.0, 1.0, room, period) if period else even_lattice(span[0], span[1], room, 1.0)


@inlined
def _values(profile: Profile, period: float) -> Floats:
    """On a circle, the end of the axis is its start."""
    targets = np.full(profile.positions.size + (period > 0 and profile.positions[0] == 0), period)
    for i, position in enumerate(profile.positions):
        targets[i] = position
    return targets


@compiled
def _plan_axis(state: Floats, basis: Basis, layout: Layout, axis: int, profile: Profile, h: float) -> Floats:
    header, room, chosen = header_of(state), layout.positions, not layout.rules.scheduled
    least, most, period = basis.walls[axis, LEAST], basis.walls[axis, MOST], period_of(basis.walls, axis)
    # With every lattice point in reach of the data in being, one that is added later has missed nothing.
    margin = 0.0 if chosen and basis.regression else 4 * h if basis.kernel == kernels.GAUSSIAN else h
    start, stop = (least, most) if period else _span(header, axis, profile, margin)
    span, width = (max(start, least), min(stop, most)), half_width(basis, h)
    on_values = chosen and basis.regression and profile.discrete and profile.positions.size < room
    targets = _values(profile, period) if on_values else _lattice(span, room, period)
    widest = width * (_FINE_ENOUGH if chosen else _USELESS)
    if not on_values and targets.size > 1 and targets[1] - targets[0] > widest:
        present = mesh_of(state, header, layout).positions[axis, : header["sizes"][axis]]
        coarse = _lattice(span, max(room // 8, 3), period)
        targets = refine(coarse, span, room, profile, max(width, margin), basis.regression, present)
    for i in range(targets.size):
        targets[i] = min(max(targets[i], least), most)
    header["on_values"][axis] = on_values
    header["served"][0, axis] = targets[0] + margin * (targets[0] > least)
    header["served"][1, axis] = targets[-1] - margin * (targets[-1] < most)
    return targets


@inlined
def plan(state: Floats, basis: Basis, layout: Layout, profiles: list[Profile], h: Floats) -> Mesh:
    """The targets that the stream should have. Its header notes which data they will serve."""
    mesh = Mesh(np.zeros((basis.axes, layout.positions)), np.empty(basis.axes, np.int64))
    for axis, profile in enumerate(profiles):
        targets = _plan_axis(state, basis, layout, axis, profile, h[axis])
        mesh.sizes[axis] = targets.size
        for i, target in enumerate(targets):
            mesh.positions[axis, i] = target
    return mesh
