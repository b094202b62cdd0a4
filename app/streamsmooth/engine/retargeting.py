"""Moves a stream's targets to where its data are, and rebuilds sums from its summary."""

import math

import numpy as np

from streamsmooth.core import kernels
from streamsmooth.core.arrays import Floats
from streamsmooth.core.images import LEAST, MOST
from streamsmooth.core.lanes import LANES
from streamsmooth.core.lattice import even_lattice, refine
from streamsmooth.core.profiles import Profile
from streamsmooth.core.samples import replay, sample_of
from streamsmooth.core.solving import rescaling
from streamsmooth.core.targets import place
from streamsmooth.core.windows import block_end, count_beyond, density_weight, volume
from streamsmooth.engine.stream import Stream

_FINE_ENOUGH = 1 / 3  # of a half-width
_USELESS = 8  # half-widths: only such a spacing is worth giving up a given bandwidth's exact sums
_SHRUNK = 4


def half_widths(stream: Stream, h: Floats) -> Floats:
    """The half-widths of the Epanechnikov kernel that is as wide as the stream's own."""
    return h * math.sqrt(stream.basis.kernel_variance / 0.2)


def _span(stream: Stream, axis: int, profile: Profile, margin: float) -> tuple[float, float]:
    """The range to cover. It does not shrink a little, which would throw away exact sums."""
    least, most = float(profile.positions[0] - margin), float(profile.positions[-1] + margin)
    before = stream.header["span"][:, axis]
    if stream.mesh.sizes[axis] and before[1] - before[0] < _SHRUNK * (most - least):
        least, most = min(least, float(before[0])), max(most, float(before[1]))
    before[:] = least, most
    return least, most


def _lattice(span: tuple[float, float], room: int, period: float) -> Floats:
    return period * even_lattice(0, 1, room) if period else even_lattice(*span, room)


def _plan_axis(stream: Stream, axis: int, profile: Profile, h: float) -> Floats:
    header, room, regression = stream.header, stream.layout.positions, stream.basis.regression
    chosen, width = stream.design.schedule is None, float(half_widths(stream, np.array(h)))
    least, most = stream.basis.walls[axis, [LEAST, MOST]].tolist()
    period = stream.design.settings.period.get(stream.design.settings.x[axis], 0.0)
    # With every lattice point in reach of the data in being, one that is added later has missed nothing.
    margin = 0.0 if chosen and regression else 4 * h if stream.basis.kernel == kernels.GAUSSIAN else h
    start, stop = (least, most) if period else _span(stream, axis, profile, margin)
    span = max(start, least), min(stop, most)
    on_values = chosen and regression and profile.discrete and profile.positions.size < room
    if on_values:  # on a circle, the end of the axis is its start
        targets = np.r_[profile.positions, [period] * bool(period and profile.positions[0] == 0)]
    else:
        targets = _lattice(span, room, period)
        if targets.size > 1 and targets[1] - targets[0] > width * (_FINE_ENOUGH if chosen else _USELESS):
            coarse, power = _lattice(span, max(room // 8, 3), period), 0.5 if regression else 1.0
            targets = refine(coarse, span, room, profile, max(width, margin), power, stream.positions()[axis])
    targets = np.asarray(targets.clip(least, most))
    header["on_values"][axis] = on_values
    header["served"][0, axis] = targets[0] + margin * (targets[0] > least)
    header["served"][1, axis] = targets[-1] - margin * (targets[-1] < most)
    return targets


def plan(stream: Stream, profiles: list[Profile], h: Floats) -> list[Floats]:
    """The positions along each axis that the stream should have."""
    if stream.design.targets is not None:
        stream.by_axis("served")[:] = [[-np.inf], [np.inf]]
        return stream.design.targets.positions
    return [_plan_axis(stream, axis, profile, float(h[axis])) for axis, profile in enumerate(profiles)]


def lay_out(stream: Stream, positions: list[Floats]) -> None:
    """Give the stream these targets, with blank sums."""
    stream.table[:] = 0
    for axis, along in enumerate(positions):
        stream.mesh.positions[axis, : along.size], stream.mesh.sizes[axis] = along, along.size
    if (given := stream.design.targets) is None:
        place(stream.table, stream.mesh)
        stream.by_axis("box")[:] = [[along[0] for along in positions], [along[-1] for along in positions]]
    else:
        padded = np.pad(given.coordinates, ((0, 0), (0, -given.order.size % LANES)), mode="edge")
        stream.table[:, : len(padded)] = padded.reshape(len(padded), -1, LANES).transpose(1, 0, 2)
        stream.by_axis("box")[:] = padded.min(axis=1), padded.max(axis=1)
        wrapped = [field in stream.design.settings.period for field in stream.design.settings.x]
        stream.by_axis("box")[:, wrapped] = [[-np.inf], [np.inf]]


def _fill_from_summary(stream: Stream, h: Floats) -> None:
    header, basis, sample = stream.header, stream.basis, sample_of(stream.summary.cells, stream.usual_weight)
    unit, weight = stream.by_axis("unit") if basis.regression else h, header["weight"] / header["mass"]
    weights = weight, weight / volume(h, unit, basis)
    replay(stream.table, stream.mesh, basis, sample, h, unit, rescaling(basis, h, unit), weights)
    header["beyond"] = 0
    count_beyond(header, basis.axes, sample.rows, sample.worth, weight)


def rebuild(stream: Stream, positions: list[Floats], h: Floats) -> None:
    """Replace all sums with those of the summary at a new bandwidth."""
    header, count = stream.header, stream.count
    header["weight"] = header["mass"] * (
        1.0 if stream.basis.regression else density_weight(h, stream.basis, stream.layout, count)
    )
    header["open_weight"], header["block_end"] = 0.0, block_end(header, stream.layout)
    stream.by_axis("unit")[:] = stream.by_axis("bandwidth")[:] = h
    stream.by_axis("log_bandwidths")[:] = header["mass"] * np.log(h)
    lay_out(stream, positions)
    _fill_from_summary(stream, h)


def move(stream: Stream, positions: list[Floats]) -> None:
    """Change targets. Those that stay keep their sums, and new ones get theirs from the summary."""
    before = [along.copy() for along in stream.positions()]
    if all(map(np.array_equal, before, positions)):
        return
    old_table, basis, header = stream.table.copy(), stream.basis, stream.header
    lay_out(stream, positions)
    h = np.maximum(stream.usual_bandwidth(), stream.by_axis("resolution"))
    _fill_from_summary(stream, stream.by_axis("bandwidth") if stream.design.schedule else h)
    # The unfinished block gets its share, or its score would take the rest of it for a shortfall.
    closed = stream.table[:, basis.closed_row : basis.scored_row]
    stream.table[:, basis.open_row : basis.squares_row] = opened = closed * (
        header["open_weight"] / header["weight"]
    )
    closed -= opened
    old = new = np.zeros(1, np.int64)
    for was, now in zip(before, positions, strict=True):
        _, in_was, in_now = np.intersect1d(was, now, assume_unique=True, return_indices=True)
        old, new = np.add.outer(old * was.size, in_was).ravel(), np.add.outer(new * now.size, in_now).ravel()
    stream.table[new // LANES, :, new % LANES] = old_table[old // LANES, :, old % LANES]
