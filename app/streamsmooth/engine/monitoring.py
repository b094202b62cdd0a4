"""Starts a stream's watch, and carries it over when the stream's targets change."""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.alerts import monitor
from streamsmooth.core.alerts.refreshing import is_stale, refresh
from streamsmooth.core.sums.basis import by_target
from streamsmooth.core.targets.interpolation import interpolate
from streamsmooth.core.targets.mesh import Mesh
from streamsmooth.engine.stream import Stream


def widths_of(positions: list[Floats]) -> Floats:
    """The volume that is nearest to each target, in the shape of the mesh."""
    widths = (np.gradient(along) if along.size > 1 else np.ones(1) for along in positions)
    return np.asarray(math.prod(np.meshgrid(*widths, indexing="ij", sparse=True)))


def restart_charts(stream: Stream, rows: Floats) -> None:
    """Have the drift charts learn afresh, on the quartiles of so many rows at each target."""
    tally, positions = stream.tally, stream.positions()
    fields = list(monitor.TALLY.names or ())
    for field in fields[fields.index("in_chunk") : fields.index("histogram")]:
        tally[field] = 0
    stream.columns[:, monitor.REFERENCE :] = 0
    for axis, along in enumerate(positions):
        passed = (
            np.moveaxis(rows.reshape(stream.mesh.sizes), axis, 0).reshape(along.size, -1).sum(axis=1).cumsum()
        )
        ends = np.r_[(along[1:] + along[:-1]) / 2, along[-1]]
        tally["quartiles"][axis] = np.interp(passed[-1] * np.array([0.25, 0.5, 0.75]), passed, ends)


def _start(stream: Stream) -> None:
    basis, targets = stream.basis, len(stream.columns)
    masses = by_target(stream.table, targets, slice(basis.open_row, basis.closed_row + 1))
    restart_charts(stream, (masses[0] + masses[-1]) * widths_of(stream.positions()).ravel())
    stream.columns[:, monitor.LONG_RUN], stream.tally["on"] = np.nan, 1


def _nearest(sought: list[Floats], among: list[Floats]) -> Integers:
    """For each target of one mesh, the nearest of another."""
    indices = [
        np.searchsorted((other[1:] + other[:-1]) / 2, along)
        for along, other in zip(sought, among, strict=True)
    ]
    return np.ravel_multi_index(np.ix_(*indices), [other.size for other in among]).ravel()


def _carry_over(stream: Stream, before: Mesh) -> None:
    was, now = before.along_axes(), stream.positions()
    old = monitor.columns_of(stream.state, stream.layout.watching, math.prod(before.sizes.tolist())).copy()
    stream.state[stream.layout.watching.at + monitor.TALLY_SIZE :] = 0
    columns, axes = stream.columns, stream.basis.axes
    points = np.ascontiguousarray(by_target(stream.table, len(columns), slice(axes)).T)
    known = ((points >= [along[0] for along in was]) & (points <= [along[-1] for along in was])).all(axis=1)
    values = interpolate(
        before, stream.basis.powers[:1], old[:, [monitor.LONG_RUN]].copy(), np.ones(axes), points
    )
    columns[:, monitor.LONG_RUN] = np.where(known, values, np.nan)
    np.add.at(columns[:, monitor.SIZES :], _nearest(was, now), old[:, monitor.SIZES :])


def follow(stream: Stream, before: Mesh) -> None:
    """Call it at a window boundary that Python has attended to, with a copy of the mesh from before."""
    moved = not all(map(np.array_equal, before, stream.mesh))
    if not stream.tally["on"]:
        if stream.count < stream.design.settings.warmup:
            return
        _start(stream)
    elif moved:
        _carry_over(stream, before)
    elif not is_stale(stream.state, stream.layout):
        return
    refresh(stream.state, stream.basis, stream.layout)
