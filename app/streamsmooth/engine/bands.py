"""Estimates and their intervals in the data's own units, shaped (4, terms, targets).

The four are the value, the lower limit, the upper limit and the standard error.
"""

import functools
import math

import numpy as np

from streamsmooth.core import kernels
from streamsmooth.core.arrays import Flags, Floats
from streamsmooth.core.fits import Fits, fit_density, fit_regression
from streamsmooth.core.images import LEAST, MOST, PERIOD
from streamsmooth.core.profiles import Profile, near_data
from streamsmooth.core.solving import rescaling
from streamsmooth.core.student import half_width
from streamsmooth.core.windows import volume
from streamsmooth.engine.stream import Stream

_MOST_LEVERAGE = 2


@functools.cache
def _stirling(order: int, lower: int) -> int:
    """x^order d^order/dx^order is the sum of these times d^lower/du^lower, for u = log x."""
    if order == 0 or lower == 0:
        return int(order == lower)
    return _stirling(order - 1, lower - 1) - (order - 1) * _stirling(order - 1, lower)


def _contrasts(stream: Stream, terms: int) -> Floats:
    """Each derivative as a combination of coefficients, but for a factor. Only a log axis mixes them."""
    powers, unit, logs = stream.basis.powers[:terms], stream.by_axis("unit"), stream.design.logs
    contrasts = (powers[:, None, ~logs] == powers[:, ~logs]).all(axis=2).astype(float)
    for axis in np.flatnonzero(logs):
        orders = powers[:, axis].tolist()
        contrasts *= [[_stirling(k, j) * math.factorial(j) / unit[axis] ** j for j in orders] for k in orders]
    return np.asarray(contrasts)


def _half_widths(stream: Stream, fits: Fits) -> Floats:
    """Scores fade as squares, so with forgetting about half as many blocks stand behind a variance."""
    freedom = np.maximum(fits.blocks * stream.usual_weight - 1, 1)
    return half_width(stream.design.settings.level, freedom) * fits.stderr


def _outside(stream: Stream, points: Floats) -> Flags:
    walls = stream.basis.walls
    return np.asarray(((walls[:, LEAST] > points.T) | (walls[:, MOST] < points.T)).any(axis=1))


def _near_a_cell(stream: Stream, points: Floats, profiles: list[Profile]) -> Flags:
    """Whether some data lie within a quarter of the range on all axes at once."""
    summary, found = stream.summary, np.empty(0)
    for axis, (profile, period) in enumerate(zip(profiles, stream.basis.walls[:, PERIOD], strict=True)):
        distances = abs(points[axis][:, None] - summary.anchors[axis])
        distances = np.minimum(distances, abs(period - distances)) if period else distances
        near = (distances <= max(2 * profile.gap, profile.range / 4)).astype(float)
        if axis:
            found = np.einsum("ta,tab->tb", near, found.reshape(*near.shape, -1))
        else:
            found = near @ summary.cells[:, :, 0].sum(axis=0).reshape(near.shape[1], -1)
    return np.asarray(found[:, 0] > 0)


def _unsupported(stream: Stream, fits: Fits, points: Floats, profiles: list[Profile]) -> Flags:
    """What is automatic does not extrapolate, or rest on less than one observation."""
    unsupported = _outside(stream, points)
    if stream.design.automatic:
        unsupported |= ~(fits.leverage <= _MOST_LEVERAGE)
        for profile, along, period in zip(profiles, points, stream.basis.walls[:, PERIOD], strict=True):
            turns = (-period, 0, period) if period else (0,)
            unsupported |= ~np.any([near_data(profile, along + turn) for turn in turns], axis=0)
        if len(profiles) > 1:
            unsupported |= ~_near_a_cell(stream, points, profiles)
    return unsupported


def regression_bands(stream: Stream, fits: Fits, points: Floats, profiles: list[Profile]) -> Floats:
    """`points` are on the scale of the smoothing. `fits` is blank, and is filled in on the way."""
    settings, unit, terms = stream.design.settings, stream.by_axis("unit"), len(fits.value)
    scales = rescaling(stream.basis, stream.by_axis("bandwidth"), unit)
    fit_regression(stream.table, stream.basis, scales, _contrasts(stream, terms), fits)
    half = _half_widths(stream, fits)
    bands = np.array([fits.value, fits.centre - half, fits.centre + half, fits.stderr])
    bands[:3, 0] += stream.header["y_centre"]
    for term, exponents in enumerate(stream.basis.powers[:terms].tolist()):
        for axis, exponent in enumerate(exponents):
            for step in range(1, exponent + 1):  # the derivative of order k is k! beta_k
                bands[:, term] *= np.exp(-points[axis]) if stream.design.logs[axis] else step / unit[axis]
    if settings.y in settings.transform:  # the slope of exp(m) is exp(m) m'
        bands[:3, 0] = np.exp(bands[:3, 0])
        bands[3, 0] *= bands[0, 0]
        bands[:, 1:] *= bands[0, 0]
    bands[:, np.isnan(fits.value)] = np.nan
    bands[:, :, _unsupported(stream, fits, points, profiles)] = np.nan
    return bands


def density_bands(stream: Stream, fits: Fits, points: Floats, profiles: list[Profile]) -> Floats:
    """The arguments are those of `regression_bands`."""
    level, h = stream.design.settings.level, stream.usual_bandwidth()
    fit_density(stream.table, stream.basis, stream.header["weight"], fits)
    half = _half_widths(stream, fits)
    # Seeing nothing near a target bounds the density there by Poisson's law, not by 0.
    one = kernels.peak(stream.basis.kernel) ** stream.basis.axes / (
        stream.effective_size * volume(h, h, stream.basis)
    )
    upper = np.maximum(fits.centre + half, -math.log((1 - level) / 2) * one)
    bands = np.array([fits.value, np.maximum(fits.centre - half, 0), upper, fits.stderr])
    bands *= np.exp(-points[stream.design.logs].sum(axis=0))
    if any(profile.atomic for profile in profiles):
        bands[1:] = np.nan  # there is no density for an interval to contain
    if not stream.design.schedule and not all(profile.range for profile in profiles):
        bands[:] = np.nan
    outside = _outside(stream, points)
    bands[:, :, outside] = fits.effective_count[outside] = 0
    return bands
