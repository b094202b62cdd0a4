"""Reads the fields of a `Curve` out of a stream's state."""

import functools
import math
from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.bands import STDERR, VALUE, Reading, read_density, read_regression
from streamsmooth.core.inference.student import student_table
from streamsmooth.core.summary.cells import marginal
from streamsmooth.core.sums import kernels
from streamsmooth.engine.curve import Band
from streamsmooth.engine.design import Design, named_targets
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.lifecycle import completed
from streamsmooth.engine.stream import Stream


@functools.cache
def _stirling(order: int, lower: int) -> int:
    """x^order d^order/dx^order is the sum of these times d^lower/du^lower, for u = log x."""
    if order == 0 or lower == 0:
        return int(order == lower)
    return _stirling(order - 1, lower - 1) - (order - 1) * _stirling(order - 1, lower)


def _contrasts(stream: Stream) -> Floats:
    """Each derivative as a combination of coefficients, but for a factor. Only a log axis mixes them."""
    terms, logs = len(stream.design.terms), stream.design.logs
    if not stream.design.settings.transform:
        return np.eye(terms)
    powers, unit = stream.basis.powers[:terms], stream.by_axis("unit")
    contrasts = (powers[:, None, ~logs] == powers[:, ~logs]).all(axis=2).astype(float)
    for axis in np.flatnonzero(logs):
        orders = powers[:, axis].tolist()
        contrasts *= [[_stirling(k, j) * math.factorial(j) / unit[axis] ** j for j in orders] for k in orders]
    return np.asarray(contrasts)


def _reading(stream: Stream) -> Reading:
    design, settings = stream.design, stream.design.settings
    given = stream.state, stream.basis, stream.layout, design.logs, student_table(settings.level)
    if not stream.basis.regression:
        peak = kernels.peak(stream.basis.kernel) ** stream.basis.axes
        return read_density(*given, -math.log((1 - settings.level) / 2) * peak)
    reading = read_regression(*given, _contrasts(stream), design.automatic)
    if settings.y in settings.transform:  # the slope of exp(m) is exp(m) m'
        with np.errstate(over="ignore", invalid="ignore"):
            bands = reading.bands
            bands[:STDERR, 0] = np.exp(bands[:STDERR, 0])
            bands[STDERR, 0] *= bands[VALUE, 0]
            bands[:, 1:] *= bands[VALUE, 0]
    return reading


def _notes(stream: Stream, reading: Reading) -> list[str]:
    """The short codes that tell a curve's reader what is unusual about it."""
    notes = {
        "warming-up": stream.design.automatic and stream.count < stream.design.warmup,
        "no-spread": False in reading.spread.tolist(),
        "discrete": reading.discrete,
        "collinear": reading.collinear,
        "coarse-grid": stream.design.targets is None and reading.coarse,
    }
    return [note for note, applies in notes.items() if applies]


def _arrays(design: Design, points: Floats, bands: Floats, effective: Floats) -> dict[str, Any]:
    """From the targets as they are stored, to the user's own."""
    named, order = named_targets(design, points)
    bands, effective = np.ascontiguousarray(bands[..., order]), effective[order]
    return {
        "points": named,
        "band": Band(*bands[:, 0]),
        "effective_count": effective,
        "derivatives": {name: Band(*bands[:, term]) for term, name in enumerate(design.terms) if term},
    }


def _quantiles(stream: Stream) -> dict[float, float]:
    """From the summary, which has every observation, on the grid or off it, and no smoothing to widen it."""
    settings = stream.design.settings
    if not settings.quantiles:
        return {}
    positions, counts, _ = marginal(stream.summary, 0, stream.held)
    passed = counts.cumsum()
    ranks = np.array(settings.quantiles) * passed[-1]
    found = positions[np.searchsorted(passed, ranks)]
    if stream.summary.joined[
        0
    ]:  # a cell's mean stands at its middle rank, unless it is one much-repeated value
        at = np.searchsorted(passed, ranks)
        heap = counts[at] > 10 * np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])[at]
        found = np.where(heap, found, np.interp(ranks, passed - counts / 2, positions))
    return dict(zip(settings.quantiles, from_scale(settings, settings.x[0], found).tolist(), strict=True))


def read_nothing(design: Design) -> dict[str, Any]:
    """The fields of a stream that has been set aside."""
    targets = 0 if design.targets is None else design.targets.order.size
    bands = np.full((4, len(design.terms), targets), np.nan)
    return _arrays(design, np.empty((design.basis.axes, 0)), bands, np.zeros(targets)) | {
        "bandwidth": dict.fromkeys(design.settings.x),
        "quantiles": dict.fromkeys(design.settings.quantiles, np.nan),
        "converged": None,
        "notes": ["set-aside"],
        "mass_outside": None,
    }


def read(stream: Stream) -> dict[str, Any]:
    """The fields that depend on a stream's sums. The stream is left as it is."""
    stream, design, regression = completed(stream), stream.design, stream.basis.regression
    header, reading = stream.header, _reading(stream)
    reading.bands[np.isinf(reading.bands)] = np.nan
    bandwidth = dict[str, float | None](zip(design.settings.x, header["bandwidth"].tolist(), strict=False))
    if not design.schedule:
        bandwidth |= {
            field: None for field, spread in zip(bandwidth, reading.spread, strict=True) if not spread
        }
    judged = design.settings.tolerance is not None and stream.count >= design.settings.window
    return _arrays(design, reading.points, reading.bands, reading.effective_count) | {
        "bandwidth": bandwidth,
        "quantiles": _quantiles(stream),
        "converged": bool(header["converged"]) if judged else None,
        "notes": _notes(stream, reading),
        "mass_outside": None if regression else min(float(header["beyond"] / header["weight"]), 1.0),
    }
