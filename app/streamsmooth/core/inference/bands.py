"""Estimates with Student's intervals, from the variance of the segments' scores."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.fits import Fits, fit_density
from streamsmooth.core.inference.student import standard_errors
from streamsmooth.core.state.header import Header, header_of, usual_weight
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, table_of, total_weights
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.targets.mesh import Mesh, count_among, count_targets
from streamsmooth.core.targets.support import is_outside
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.lanes import LANES

VALUE, LOWER, UPPER, STDERR = range(4)
MOST_LEVERAGE = 2
"""With anything automatic, no value rests on less than half an observation."""
_PLENTY = 10  # effective observations a coefficient, which would determine it unless axes move together


class Bands(NamedTuple):
    """A stream's estimates with their intervals, and what is unusual about its data."""

    points: Floats
    """(axes, targets), on the scale of the smoothing."""
    bands: Floats
    """(4, terms, targets): the VALUE, LOWER, UPPER and STDERR of the curve and of each derivative."""
    effective_count: Floats
    spread: Flags
    """By axis, whether it has had more than one value. Empty for a stream without a summary."""
    discrete: bool
    collinear: bool
    """Whether most targets with plenty of observations still have no value."""
    coarse: bool
    """Whether most observations lie between targets that are further apart than the kernel's half-width."""


@inlined
def quantiles_of(header: Header, fits: Fits, student: Floats) -> Floats:
    """Student's quantile at each target."""
    quantiles = np.empty(fits.segments.size)
    for target, segments in enumerate(fits.segments):
        # Scores fade as squares, so with forgetting about half as many segments stand behind a variance.
        quantiles[target] = standard_errors(student, segments * usual_weight(header) - 1)
    return quantiles


@inlined
def _is_coarse(header: Header, basis: Basis, mesh: Mesh, axis: int, profile: Profile) -> bool:
    """Whether most observations lie between positions of this axis that are over a half-width apart."""
    along = mesh.positions[axis, : mesh.sizes[axis]]
    width = half_width(basis, usual_bandwidth(header, axis))
    if along.size < 2 or header["on_values"][axis]:
        return False
    balance = 0.0
    for i, left in enumerate(count_among(along[1:-1], profile.positions, 0.0)):
        balance += profile.counts[i] if along[left + 1] - along[left] > width else -profile.counts[i]
    return balance > 0


@inlined
def bands_from(
    state: Floats, basis: Basis, rules: Rules, profiles: list[Profile], fits: Fits, quantiles: Floats
) -> Bands:
    """Student's intervals around some fits, in the units of the sums."""
    header = header_of(state)
    table = table_of(state, basis)
    mesh = mesh_of(state, rules)
    spread = np.empty(len(profiles), np.bool_)
    discrete = False
    coarse = False
    for axis, profile in enumerate(profiles):
        spread[axis] = profile.range > 0
        discrete = discrete or profile.discrete
        coarse |= _is_coarse(header, basis, mesh, axis, profile)
    targets = count_targets(mesh)
    lacking = 0
    points = np.empty((basis.axes, targets))
    bands = np.empty((4, fits.value.shape[0], targets))
    for target in range(targets):
        for axis in range(basis.axes):
            points[axis, target] = table[target // LANES, axis, target % LANES]
        for term in range(bands.shape[1]):
            centre = fits.centre[term, target]
            stderr = fits.stderr[term, target]
            bands[VALUE, term, target] = fits.value[term, target]
            bands[STDERR, term, target] = stderr
            bands[LOWER, term, target] = centre - quantiles[target] * stderr
            bands[UPPER, term, target] = centre + quantiles[target] * stderr
        if fits.effective_count[target] > _PLENTY * basis.terms:
            lacking += 1 if np.isnan(fits.value[0, target]) else -1
    collinear = basis.axes > 1 and lacking > 0
    return Bands(points, bands, fits.effective_count[:targets], spread, discrete, collinear, coarse)


@compiled
def density_fits(state: Floats, basis: Basis, rules: Rules) -> Fits:
    """A density's fits from its table, in a stream whose segments are all closed."""
    targets = count_targets(mesh_of(state, rules))
    return fit_density(table_of(state, basis), targets, basis, header_of(state)["weight"])


@compiled
def density_bands(
    state: Floats, basis: Basis, rules: Rules, fits: Fits, logs: Flags, student: Floats, unseen: float
) -> Bands:
    """A density's bands around its fits.

    Seeing nothing near a target bounds the density by Poisson's law, at `unseen` over n h^d.
    """
    header = header_of(state)
    profiles = profiles_of(state, rules)
    result = bands_from(state, basis, rules, profiles, fits, quantiles_of(header, fits, student))
    weight, squares = total_weights(state, rules)
    least_upper = unseen / (weight * (weight / squares))
    parts = 4  # how many of a band's four are known
    for axis in range(basis.axes):
        least_upper /= usual_bandwidth(header, axis)
    for profile in profiles:  # atoms have no density for an interval to contain
        if not (profile.range or rules.bandwidth_given):
            parts = 0
        elif profile.atomic:
            parts = min(parts, 1)
    points = result.points
    bands = result.bands
    for target in range(points.shape[1]):
        outside = is_outside(basis.boundaries, points, target)
        logged = 0.0
        bands[LOWER, 0, target] = np.maximum(bands[LOWER, 0, target], 0.0)
        bands[UPPER, 0, target] = np.maximum(bands[UPPER, 0, target], least_upper)
        for axis in range(basis.axes):
            logged += points[axis, target] if logs[axis] else 0.0
        factor = math.exp(-logged) if logged else 1.0
        for part in range(4):
            bands[part, 0, target] = (
                0.0 if outside else bands[part, 0, target] * factor if part < parts else np.nan
            )
        result.effective_count[target] *= not outside
    return result
