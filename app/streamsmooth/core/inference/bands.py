"""A completed stream's estimates and intervals, in the data's own units but for a logarithmic y."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.fits import Fits, fit_density, fit_regression
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.inference.student import standard_errors
from streamsmooth.core.state.layout import (
    Header,
    Layout,
    effective_size,
    header_of,
    mesh_of,
    summary_of,
    table_of,
    usual_weight,
)
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.targets.mesh import Mesh, count_among, count_of
from streamsmooth.core.targets.support import is_outside, keep_near_data
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.lanes import LANES

VALUE, LOWER, UPPER, STDERR = range(4)
MOST_LEVERAGE = 2
"""With anything automatic, no value rests on less than half an observation."""


class Reading(NamedTuple):
    points: Floats
    """(axes, targets), on the scale of the smoothing."""
    bands: Floats
    """(4, terms, targets)."""
    effective_count: Floats
    spread: Flags
    """By axis, whether it has had more than one value. Empty for a stream without a summary."""
    discrete: bool
    collinear: bool
    """Whether most targets with plenty of observations still have no value."""
    coarse: bool
    """Whether most observations lie between targets that are further apart than the kernel's half-width."""


@inlined
def _is_coarse(header: Header, basis: Basis, mesh: Mesh, axis: int, profile: Profile) -> bool:
    along, width = mesh.positions[axis, : mesh.sizes[axis]], half_width(basis, usual_bandwidth(header, axis))
    if along.size < 2 or header["on_values"][axis]:
        return False
    balance = 0.0
    for i, left in enumerate(count_among(along[1:-1], profile.positions, 0.0)):
        balance += profile.counts[i] if along[left + 1] - along[left] > width else -profile.counts[i]
    return balance > 0


@inlined
def _read(
    state: Floats, basis: Basis, layout: Layout, profiles: list[Profile], fits: Fits, student: Floats
) -> Reading:
    header, table = header_of(state), table_of(state, basis, layout)
    mesh, spread, discrete, coarse = (
        mesh_of(state, header, layout),
        np.empty(len(profiles), np.bool_),
        False,
        False,
    )
    for axis, profile in enumerate(profiles):
        spread[axis], discrete = profile.range > 0, discrete or profile.discrete
        coarse |= _is_coarse(header, basis, mesh, axis, profile)
    targets, lacking = count_of(mesh), 0
    points, bands = np.empty((basis.axes, targets)), np.empty((4, fits.value.shape[0], targets))
    for target in range(targets):
        for axis in range(basis.axes):
            points[axis, target] = table[target // LANES, axis, target % LANES]
        # Scores fade as squares, so with forgetting about half as many blocks stand behind a variance.
        errors = standard_errors(student, fits.blocks[target] * usual_weight(header) - 1)
        for term in range(bands.shape[1]):
            centre, stderr = fits.centre[term, target], fits.stderr[term, target]
            bands[VALUE, term, target], bands[STDERR, term, target] = fits.value[term, target], stderr
            bands[LOWER, term, target] = centre - errors * stderr
            bands[UPPER, term, target] = centre + errors * stderr
        if fits.effective_count[target] > 10 * basis.terms:
            lacking += 1 if np.isnan(fits.value[0, target]) else -1
    collinear = basis.axes > 1 and lacking > 0
    return Reading(points, bands, fits.effective_count[:targets], spread, discrete, collinear, coarse)


@compiled
def read_regression(
    state: Floats,
    basis: Basis,
    layout: Layout,
    logs: Flags,
    student: Floats,
    contrasts: Floats,
    automatic: bool,
) -> Reading:
    """`contrasts` has each derivative as a combination of coefficients, but for a factor."""
    header, table = header_of(state), table_of(state, basis, layout)
    profiles = profiles_of(state, basis, layout)
    scales = rescaling(basis, header["bandwidth"][:], header["unit"][:])
    fits = fit_regression(table, count_of(mesh_of(state, header, layout)), basis, scales, contrasts)
    reading = _read(state, basis, layout, profiles, fits, student)
    points, bands, supported = reading.points, reading.bands, np.empty(reading.points.shape[1], np.bool_)
    for target in range(supported.size):
        steady = not automatic or fits.leverage[target] <= MOST_LEVERAGE
        supported[target] = steady and not is_outside(basis.walls, points, target)
    if automatic:
        keep_near_data(supported, points, summary_of(state, header, basis, layout), profiles, basis.walls)
    for term in range(bands.shape[1]):
        for target in range(supported.size):
            factor = 1.0 if supported[target] and not np.isnan(fits.value[term, target]) else np.nan
            for axis in range(basis.axes):
                for step in range(1, basis.powers[term, axis] + 1):  # the derivative of order k is k! beta_k
                    factor *= math.exp(-points[axis, target]) if logs[axis] else step / header["unit"][axis]
            for part in range(4):
                centre = header["y_centre"] if term == 0 and part != STDERR else 0.0
                bands[part, term, target] = (bands[part, term, target] + centre) * factor
    return reading


@compiled
def read_density(
    state: Floats, basis: Basis, layout: Layout, logs: Flags, student: Floats, unseen: float
) -> Reading:
    """Seeing nothing near a target bounds the density by Poisson's law, at `unseen` over n h^d."""
    header, table = header_of(state), table_of(state, basis, layout)
    profiles = profiles_of(state, basis, layout)
    fits = fit_density(table, count_of(mesh_of(state, header, layout)), basis, header["weight"])
    reading, least_upper, parts = (
        _read(state, basis, layout, profiles, fits, student),
        unseen / effective_size(header),
        4,
    )
    for axis in range(basis.axes):
        least_upper /= usual_bandwidth(header, axis)
    for profile in profiles:  # atoms have no density for an interval to contain
        parts = min(parts, 0 if not (profile.range or layout.rules.scheduled) else 1 if profile.atomic else 4)
    points, bands = reading.points, reading.bands
    for target in range(points.shape[1]):
        outside, logged = is_outside(basis.walls, points, target), 0.0
        bands[LOWER, 0, target] = np.maximum(bands[LOWER, 0, target], 0.0)
        bands[UPPER, 0, target] = np.maximum(bands[UPPER, 0, target], least_upper)
        for axis in range(basis.axes):
            logged += points[axis, target] if logs[axis] else 0.0
        factor = math.exp(-logged) if logged else 1.0
        for part in range(4):
            bands[part, 0, target] = (
                0.0 if outside else bands[part, 0, target] * factor if part < parts else np.nan
            )
        reading.effective_count[target] *= not outside
    return reading
