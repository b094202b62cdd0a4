"""Starts a stream's monitor, and carries it over when the stream's targets change."""

import math

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.alerts.monitor import DRIFT_FIELDS, LONG_RUN, MONITOR_SIZE, REFERENCE, RESIDUAL_SUM
from streamsmooth.core.alerts.refreshing import is_stale, refresh
from streamsmooth.core.state.sections import monitor_columns_of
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
    monitor = stream.monitor
    positions = stream.mesh.along_axes()
    for field, *_ in DRIFT_FIELDS:
        monitor[field] = 0
    stream.monitor_columns[:, REFERENCE:] = 0
    for axis, along in enumerate(positions):
        passed = (
            np.moveaxis(rows.reshape(stream.mesh.sizes), axis, 0).reshape(along.size, -1).sum(axis=1).cumsum()
        )
        ends = np.r_[(along[1:] + along[:-1]) / 2, along[-1]]
        monitor["quartiles"][axis] = np.interp(passed[-1] * np.array([0.25, 0.5, 0.75]), passed, ends)


def _start(stream: Stream) -> None:
    """Start the monitor from the fit as it stands."""
    basis = stream.basis
    targets = len(stream.monitor_columns)
    masses = by_target(stream.table, targets, slice(basis.open_row, basis.closed_row + 1))
    restart_charts(stream, (masses[0] + masses[-1]) * widths_of(stream.mesh.along_axes()).ravel())
    stream.monitor_columns[:, LONG_RUN] = np.nan
    stream.monitor["on"] = 1


def _nearest(sought: list[Floats], among: list[Floats]) -> Integers:
    """For each target of one mesh, the nearest of another."""
    indices = [
        np.searchsorted((other[1:] + other[:-1]) / 2, along)
        for along, other in zip(sought, among, strict=True)
    ]
    return np.ravel_multi_index(np.ix_(*indices), [other.size for other in among]).ravel()


def _carry_over(stream: Stream, before: Mesh) -> None:
    """Move the monitor's columns from the targets of the mesh `before` to those of the present one."""
    was = before.along_axes()
    now = stream.mesh.along_axes()
    old = monitor_columns_of(stream.state, math.prod(before.sizes.tolist())).copy()
    stream.state[stream.header["monitor_at"] + MONITOR_SIZE :] = 0
    columns = stream.monitor_columns
    axes = stream.basis.axes
    points = np.ascontiguousarray(by_target(stream.table, len(columns), slice(axes)).T)
    known = ((points >= [along[0] for along in was]) & (points <= [along[-1] for along in was])).all(axis=1)
    values = interpolate(before, stream.basis.powers[:1], old[:, [LONG_RUN]].copy(), np.ones(axes), points)
    columns[:, LONG_RUN] = np.where(known, values, np.nan)
    np.add.at(columns[:, RESIDUAL_SUM:], _nearest(was, now), old[:, RESIDUAL_SUM:])


def follow(stream: Stream, before: Mesh) -> None:
    """Start, carry over or refresh the monitor after a review. `before` is a copy of the earlier mesh."""
    moved = not all(map(np.array_equal, before, stream.mesh))
    if not stream.monitor["on"]:
        if stream.count < stream.design.settings.warmup:
            return
        _start(stream)
    elif moved:
        _carry_over(stream, before)
    elif not is_stale(stream.state):
        return
    refresh(stream.state, stream.basis, stream.rules)
