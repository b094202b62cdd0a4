"""Reads a stream's curve, with its intervals, in the data's own units."""

import math
from typing import Any

import numpy as np

from streamsmooth.core import kernels
from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import by_target
from streamsmooth.core.fits import Fits, blank_fits, fit_density, fit_regression
from streamsmooth.core.profiles import Profile, near_data
from streamsmooth.core.solving import rescaling
from streamsmooth.core.student import half_width
from streamsmooth.core.windows import volume
from streamsmooth.engine.curve import Band
from streamsmooth.engine.design import Design
from streamsmooth.engine.lifecycle import completed
from streamsmooth.engine.retargeting import half_widths
from streamsmooth.engine.stream import Stream

_MOST_LEVERAGE = 2


def _reported_powers(design: Design) -> list[list[int]]:
    settings = design.settings
    order = settings.degree if settings.derivatives is None else settings.derivatives
    terms = math.comb(order + design.basis.axes, order) if design.basis.regression else 1
    return list(design.basis.powers[:terms].tolist())


def _regression(stream: Stream, fits: Fits, points: Floats, profiles: list[Profile]) -> Floats:
    """Value, lower limit, upper limit and standard error, shaped (4, terms, targets)."""
    unit, powers = stream.by_axis("unit"), _reported_powers(stream.design)
    fit_regression(
        stream.table, stream.basis, rescaling(stream.basis, stream.by_axis("bandwidth"), unit), fits
    )
    half = half_width(stream.design.settings.level, np.maximum(fits.blocks - 1, 1)) * fits.stderr
    bands = np.array([fits.value, fits.centre - half, fits.centre + half, fits.stderr])
    bands[:3, 0] += stream.header["y_centre"]
    for term, exponents in enumerate(powers):  # the derivative of order k is k! beta_k
        for axis, exponent in enumerate(exponents):
            for step in range(1, exponent + 1):
                bands[:, term] *= step / unit[axis]
    bands[:, np.isnan(fits.value)] = np.nan
    if profiles:  # what is automatic does not extrapolate, or rest on less than one observation
        unsupported = ~(fits.leverage <= _MOST_LEVERAGE)
        for profile, along in zip(profiles, points, strict=True):
            unsupported |= ~near_data(profile, along)
        bands[:, :, unsupported] = np.nan
    return bands


def _density(stream: Stream, fits: Fits) -> Floats:
    level, h = stream.design.settings.level, stream.usual_bandwidth()
    fit_density(stream.table, stream.basis, stream.header["weight"], fits)
    half = half_width(level, np.maximum(fits.blocks - 1, 1)) * fits.stderr
    # Seeing nothing near a target bounds the density there by Poisson's law, not by 0.
    one = kernels.peak(stream.basis.kernel) ** stream.basis.axes / (stream.count * volume(h, h, stream.basis))
    upper = np.maximum(fits.centre + half, -math.log((1 - level) / 2) * one)
    return np.array([fits.value, np.maximum(fits.centre - half, 0), upper, fits.stderr])


def _is_coarse(stream: Stream, profiles: list[Profile]) -> bool:
    """Whether most observations lie between targets that are further apart than the kernel's half-width."""
    widths = half_widths(stream, stream.usual_bandwidth())
    for axis, (along, profile) in enumerate(zip(stream.positions(), profiles, strict=True)):
        if along.size > 1 and not stream.header["on_values"][axis]:
            wide = np.diff(along)[np.searchsorted(along[1:-1], profile.positions)] > widths[axis]
            if profile.counts[wide].sum() > profile.counts.sum() / 2:
                return True
    return False


def _is_collinear(stream: Stream, fits: Fits) -> bool:
    """Whether most targets with plenty of observations still have no value."""
    plenty = fits.effective_count > 10 * stream.basis.terms
    return stream.basis.axes > 1 and 2 * int(np.isnan(fits.value[0, plenty]).sum()) > int(plenty.sum())


def _fields(design: Design, points: Floats, bands: Floats, effective: Floats) -> dict[str, Any]:
    if design.targets is not None and design.settings.points is not None:
        points, bands, effective = (
            part.take(design.targets.order, axis=-1) for part in (points, bands, effective)
        )
    fields = design.settings.x
    names = [
        ",".join(field for field, power in zip(fields, powers, strict=True) for _ in range(power))
        for powers in _reported_powers(design)
    ]
    return {
        "points": dict(zip(fields, points, strict=True)),
        "band": Band(*bands[:, 0]),
        "effective_count": effective,
        "derivatives": {name: Band(*bands[:, term]) for term, name in enumerate(names) if term},
    }


def read_nothing(design: Design) -> dict[str, Any]:
    """The fields of a `Curve` for a stream that has been set aside."""
    points = np.empty((design.basis.axes, 0)) if design.targets is None else design.targets.coordinates
    bands = np.full((4, len(_reported_powers(design)), points.shape[1]), np.nan)
    unknown = {
        "bandwidth": dict.fromkeys(design.settings.x),
        "converged": None,
        "quantiles": dict.fromkeys(design.settings.quantiles, np.nan),
        "mass_outside": None,
    }
    return (
        _fields(design, points.copy(), bands, np.zeros(points.shape[1])) | unknown | {"notes": ["set-aside"]}
    )


def read(stream: Stream) -> dict[str, Any]:
    """The fields of a `Curve` that depend on a stream's sums. The stream is left as it is."""
    design, warming_up = stream.design, not stream.header["settled"] and stream.layout.anchors > 0
    stream = completed(stream)
    header, profiles = stream.header, stream.profiles() if stream.layout.anchors else []
    targets = math.prod(stream.mesh.sizes.tolist())
    points, fits = (
        by_target(stream.table, targets, slice(stream.basis.axes)),
        blank_fits(len(_reported_powers(design)), targets),
    )
    bands = _regression(stream, fits, points, profiles) if stream.basis.regression else _density(stream, fits)
    bandwidth: dict[str, float | None] = dict(
        zip(design.settings.x, stream.by_axis("bandwidth").tolist(), strict=True)
    )
    flat = [field for field, profile in zip(bandwidth, profiles, strict=False) if not profile.range]
    if flat and not design.schedule:
        bandwidth |= dict.fromkeys(flat)
        if not stream.basis.regression:
            bands[:] = np.nan
    if not stream.basis.regression and any(profile.atomic for profile in profiles):
        bands[1:] = np.nan  # there is no density for an interval to contain
    bands[np.isinf(bands)] = np.nan
    notes = {
        "warming-up": warming_up,
        "no-spread": bool(flat),
        "discrete": any(profile.discrete for profile in profiles),
        "collinear": _is_collinear(stream, fits),
        "coarse-grid": design.targets is None and _is_coarse(stream, profiles),
    }
    judged = design.settings.tolerance is not None and stream.count >= stream.layout.window
    return _fields(design, points, bands, fits.effective_count) | {
        "bandwidth": bandwidth,
        "quantiles": dict.fromkeys(design.settings.quantiles, np.nan),
        "converged": bool(header["converged"]) if judged else None,
        "notes": [note for note, applies in notes.items() if applies],
        "mass_outside": None
        if stream.basis.regression
        else min(float(header["beyond"].sum() / header["weight"]), 1.0),
    }
