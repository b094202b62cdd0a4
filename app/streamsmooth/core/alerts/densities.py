"""A density's outlyingness: its usual height over its height at a row, as of a recent window's end."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import REFERENCE, baseline_of, monitor_size, record_of
from streamsmooth.core.baseline.layout import head_of
from streamsmooth.core.sorting import ascending, count_before
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import densities_of, mesh_of, monitor_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.windows import betas_of
from streamsmooth.core.targets.mesh import Mesh, count_targets
from streamsmooth.jit.decorators import borrowing, compiled, portable
from streamsmooth.jit.indices import index_from
from streamsmooth.jit.views import part_of

_LESS_LIKELY = 0.1  # of the mass is below the usual height. Unlike the peak, a stuck value hardly moves that
_EMPTY = 4e-3  # of the usual height: where a density is less, rows are ranked by their distance from the bulk
_LEAST_WIDTH = 1e-6  # of an axis's extent, in place of an interquartile range of 0


@borrowing
def _at(state: Floats, index: int) -> float:
    """A number of the state, by an unsigned index, which spares the test for a negative one."""
    return float(state[np.uint64(index)])


@borrowing
def _bracket(state: Floats, first: int, intervals: int, x: float) -> tuple[int, float]:
    """The interval that holds x, and how far along it x is. On an even lattice the first guess is right."""
    guess = (x - _at(state, first)) * (intervals / (_at(state, first + intervals) - _at(state, first)))
    left = first + index_from(guess, intervals)
    if not _at(state, left) <= x <= _at(state, left + 1):
        left = first + count_before(part_of(state, first + 1, (intervals - 1,)), x, True)
    return left - first, (x - _at(state, left)) * (1 / (_at(state, left + 1) - _at(state, left)))


@borrowing
def _density_at(state: Floats, rules: Rules, row: Floats) -> float:
    """The density at a row, from its nearest target and that one's neighbours. It is 0 off the grid."""
    header = header_of(state)
    target = header["monitor_at"] + monitor_size(rules)
    stride = 1
    shares = (0.0, 0.0, 0.0, 0.0)
    steps = (0, 0, 0, 0)
    for axis in range(rules.axes - 1, -1, -1):
        first = header["positions_at"] + axis * header["position_capacity"]
        intervals = header["sizes"][np.uint64(axis)] - 1
        if not _at(state, first) <= row[axis] <= _at(state, first + intervals):
            return 0.0
        left, share = _bracket(state, first, intervals, row[axis]) if intervals else (0, 0.0)
        right = int(share > 0.5)  # arithmetic, since a branch on it would be wrong half the time
        target += (left + right) * stride
        shares = abs(share - right), shares[0], shares[1], shares[2]
        steps = stride * (intervals > 0) * (1 - 2 * right), steps[0], steps[1], steps[2]
        stride *= intervals + 1
    nearest = value = _at(state, target)
    for axis in range(rules.axes):
        value += (_at(state, target + steps[axis]) - nearest) * shares[axis]
    return value if value > 0 else 0.0


@borrowing
def _remoteness(quartiles: Floats, mesh: Mesh, row: Floats) -> float:
    """One more than a row's distance from the median, in interquartile ranges."""
    remoteness = 1.0
    for axis in range(mesh.positions.shape[0]):
        extent = mesh.positions[axis, mesh.sizes[axis] - 1] - mesh.positions[axis, 0]
        width = max(quartiles[axis, 2] - quartiles[axis, 0], _LEAST_WIDTH * extent, 1e-300)
        remoteness += abs(row[axis] - quartiles[axis, 1]) / width
    return remoteness


@borrowing
def score_by_density(state: Floats, rules: Rules, row: Floats) -> float:
    """Minus a row's outlyingness, or NaN if no density is known yet. Its density is noted as expected."""
    monitor = monitor_of(state, rules)
    record = record_of(monitor)
    usual = record["usual_density"]
    if not usual > 0:
        return np.nan
    record["expected"] = _density_at(state, rules, row)
    quartiles = head_of(baseline_of(monitor, rules, REFERENCE))["quartiles"][:]
    floor = _EMPTY / _remoteness(quartiles, mesh_of(state, rules), row)
    return float(-1 / (record["expected"] / usual + floor + 1e-300))


@portable
def has_stale_densities(state: Floats, rules: Rules) -> bool:
    """Whether the thresholds have been refreshed since the densities were."""
    record = record_of(monitor_of(state, rules))
    return bool(record["copied"] != record["refreshed"])


@borrowing
def _volume_of(mesh: Mesh, target: int) -> float:
    """In proportion to the volume that is nearest to a target."""
    volume = 1.0
    for axis in range(mesh.positions.shape[0] - 1, -1, -1):
        size = mesh.sizes[axis]
        target, index = divmod(target, size)
        if size > 1:
            volume *= mesh.positions[axis, min(index + 1, size - 1)] - mesh.positions[axis, max(index - 1, 0)]
    return volume


@compiled
def copy_densities(state: Floats, basis: Basis, rules: Rules) -> None:
    """Copy the fit's values for rows to be judged by, at a window's end, and find their usual height."""
    record = record_of(monitor_of(state, rules))
    mesh = mesh_of(state, rules)
    betas = betas_of(state, basis, rules)
    densities = densities_of(state, rules, count_targets(mesh))
    masses = np.empty(densities.size)
    remaining = 0.0
    for target in range(densities.size):
        densities[target] = betas[0, target] if betas[0, target] > 0 else 0.0
        masses[target] = densities[target] * _volume_of(mesh, target)
        remaining += _LESS_LIKELY * masses[target]
    for target in ascending(densities):
        record["usual_density"] = densities[target]
        remaining -= masses[target]
        if remaining < 0:
            break
    record["copied"] = record["refreshed"]
