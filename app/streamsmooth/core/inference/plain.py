"""A regression's bands as the segments give them, at the targets that the data support."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.core.bandwidth.policy import usual_bandwidth
from streamsmooth.core.inference.bands import MOST_LEVERAGE, STDERR, Bands, bands_from, quantiles_of
from streamsmooth.core.inference.fits import Fits, fit_regression
from streamsmooth.core.inference.heaps import may_have_heaps
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.inference.sweeps import mend_swept_errors
from streamsmooth.core.state.header import Header, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import mesh_of, summary_of, table_of
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis, half_width
from streamsmooth.core.sums.extremes import LEAST, MOST, NEWER, OLDER
from streamsmooth.core.targets.mesh import count_targets
from streamsmooth.core.targets.support import is_outside, keep_near_data, near_distance
from streamsmooth.jit.decorators import compiled, inlined

_ROUNDING = 1e-10  # of a value: what solving for it may leave in a slope or a residual
_UNEVEN = 5  # rows for each effective one: a kernel alone gives 1.2 on one axis, and 2 on four


class PlainFits(NamedTuple):
    """What it takes to amend a regression's bands, and to bring them into the data's units."""

    factors: Floats
    """(terms, targets): from the units of the sums to those of the data."""
    y_centre: float
    scales: Floats
    """For each monomial, from the units of the sums to bandwidths."""
    quantiles: Floats
    """How many standard errors make half of each target's interval."""
    near: Flags
    """Whether each target lies among the data."""
    nearness: Floats
    """By axis, how far from the data a target is still among them."""
    constant: Flags
    """Whether every y around each target is the same."""
    may_lack_width: bool
    """Whether y is constant around some target, or may have a heap."""


@inlined
def _is_constant(fits: Fits, target: int) -> bool:
    """Whether every y around a target is the same: but for rounding, no residual and no slope is left."""
    rounding = _ROUNDING * abs(fits.value[0, target])
    constant = fits.stderr[0, target] <= rounding
    for term in range(1, fits.value.shape[0]):
        constant &= not abs(fits.value[term, target]) > rounding
    return bool(constant)


@compiled
def _has_heavy_rows(
    state: Floats, basis: Basis, profiles: list[Profile], point: Floats, count: float
) -> bool:
    """Whether a target has plenty of rows in reach, and a small effective `count` only by their weights."""
    rows = profiles[0].total
    for axis, profile in enumerate(profiles):
        width = half_width(basis, usual_bandwidth(header_of(state), axis))
        within = 0.0
        for i, position in enumerate(profile.positions):
            within += profile.counts[i] * (abs(position - point[axis]) < width)
        rows *= within / profile.total
    return rows >= _UNEVEN * max(count, basis.terms)


@inlined
def _is_among_responses(header: Header, value: float) -> bool:
    """Whether a value lies between the least and the greatest y."""
    records = header["y_extremes"]
    least = min(records[NEWER, LEAST], records[OLDER, LEAST])
    return bool(least <= value <= max(records[NEWER, MOST], records[OLDER, MOST]))


@inlined
def _factors(header: Header, basis: Basis, logs: Flags, points: Floats, terms: int) -> Floats:
    """By term and target, what turns a contrast of the coefficients into a derivative in the data's units."""
    factors = np.ones((terms, points.shape[1]))
    for term in range(terms):
        for axis in range(basis.axes):
            for step in range(1, basis.powers[term, axis] + 1):  # the derivative of order k is k! beta_k
                for target in range(points.shape[1]):
                    factors[term, target] *= (
                        math.exp(-points[axis, target]) if logs[axis] else step / header["unit"][axis]
                    )
    return factors


@compiled
def regression_fits(state: Floats, basis: Basis, rules: Rules, contrasts: Floats) -> Fits:
    """A regression's fits from its table, in a stream whose segments are all closed."""
    header = header_of(state)
    scales = rescaling(basis, header["bandwidth"][:], header["unit"][:])
    targets = count_targets(mesh_of(state, rules))
    fits = fit_regression(table_of(state, basis), targets, basis, scales, contrasts)
    mend_swept_errors(state, basis, rules, scales, contrasts, fits)
    return fits


@compiled
def plain_fits(
    state: Floats,
    basis: Basis,
    rules: Rules,
    logs: Flags,
    student: Floats,
    fits: Fits,
    automatic: bool,
) -> tuple[Bands, PlainFits]:
    """A regression's bands around its fits, in the units of the sums."""
    header = header_of(state)
    profiles = profiles_of(state, rules)
    scales = rescaling(basis, header["bandwidth"][:], header["unit"][:])
    targets = count_targets(mesh_of(state, rules))
    quantiles = quantiles_of(header, fits, student)
    result = bands_from(state, basis, rules, profiles, fits, quantiles)
    near = np.empty(targets, np.bool_)
    for target in range(targets):
        reached = fits.effective_count[target] > 0
        near[target] = reached and not is_outside(basis.boundaries, result.points, target)
    if automatic:
        keep_near_data(near, result.points, summary_of(state, rules), profiles, basis.boundaries)
    constant = np.zeros(targets, np.bool_)
    may_lack_width = may_have_heaps(header)
    for target in range(targets):
        steady = fits.leverage[target] <= MOST_LEVERAGE and not np.isnan(fits.value[0, target])
        if rules.weighted and automatic and not steady and _is_among_responses(header, fits.value[0, target]):
            # Leverage takes every row to be as heavy as the heaviest, and would blank the curve around them.
            point = result.points[:, target].copy()
            steady = _has_heavy_rows(state, basis, profiles, point, fits.effective_count[target])
        supported = near[target] and (steady or not automatic)
        constant[target] = supported and _is_constant(fits, target)
        may_lack_width |= constant[target]
        for term in range(fits.value.shape[0]):
            if not supported or np.isnan(fits.value[term, target]):
                for part in range(4):
                    result.bands[part, term, target] = np.nan
    nearness = np.empty(len(profiles))
    for axis, profile in enumerate(profiles):
        nearness[axis] = near_distance(profile)
    factors = _factors(header, basis, logs, result.points, fits.value.shape[0])
    return result, PlainFits(
        factors, header["y_centre"], scales, quantiles[:targets], near, nearness, constant, may_lack_width
    )


@compiled
def into_data_units(bands: Floats, factors: Floats, y_centre: float) -> None:
    """Bring bands, in place, from the units of the sums into those of the data."""
    for part in range(bands.shape[0]):
        for term in range(bands.shape[1]):
            centre = y_centre if term == 0 and part != STDERR else 0.0
            for target in range(bands.shape[2]):
                bands[part, term, target] = (bands[part, term, target] + centre) * factors[term, target]
