"""Reads the fields of a `Curve` out of a stream's state."""

import math
from typing import Any

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import by_target
from streamsmooth.core.fits import blank_fits
from streamsmooth.core.summary import marginal
from streamsmooth.engine.bands import density_bands, regression_bands
from streamsmooth.engine.curve import Band
from streamsmooth.engine.design import Design
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.lifecycle import completed
from streamsmooth.engine.notes import notes_on
from streamsmooth.engine.stream import Stream


def _names(design: Design) -> list[str]:
    """Of the reported terms: nothing for the value, then each derivative's."""
    order, fields = design.settings.reported_order * design.basis.regression, design.settings.x
    return [
        ",".join(field for field, power in zip(fields, powers, strict=True) for _ in range(power))
        for powers in design.basis.powers[: math.comb(order + len(fields), order)].tolist()
    ]


def _arrays(design: Design, points: Floats, bands: Floats, effective: Floats) -> dict[str, Any]:
    """From the targets as they are stored, to the user's own."""
    fields = design.settings.x
    if (given := design.targets) is None:
        named = {
            field: from_scale(design.settings, field, along)
            for field, along in zip(fields, points, strict=True)
        }
    else:
        named = dict(zip(fields, given.named.copy(), strict=True))
        bands, effective = bands.take(given.order, axis=-1), effective[given.order]
    return {
        "points": named,
        "band": Band(*bands[:, 0]),
        "effective_count": effective,
        "derivatives": {name: Band(*bands[:, term]) for term, name in enumerate(_names(design)) if term},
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
    bands = np.full((4, len(_names(design)), targets), np.nan)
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
    header, profiles = stream.header, stream.profiles() if stream.layout.anchors else []
    targets = math.prod(stream.mesh.sizes.tolist())
    points, fits = (
        by_target(stream.table, targets, slice(stream.basis.axes)),
        blank_fits(len(_names(design)), targets),
    )
    with np.errstate(over="ignore", invalid="ignore"):
        bands = (regression_bands if regression else density_bands)(stream, fits, points, profiles)
    bands[np.isinf(bands)] = np.nan
    bandwidth = dict[str, float | None](
        zip(design.settings.x, stream.by_axis("bandwidth").tolist(), strict=True)
    )
    if not design.schedule:
        bandwidth |= {
            field: None for field, profile in zip(bandwidth, profiles, strict=True) if not profile.range
        }
    judged = design.settings.tolerance is not None and stream.count >= design.settings.window
    return _arrays(design, points, bands, fits.effective_count) | {
        "bandwidth": bandwidth,
        "quantiles": _quantiles(stream),
        "converged": bool(header["converged"]) if judged else None,
        "notes": notes_on(stream, fits, profiles),
        "mass_outside": None if regression else min(float(header["beyond"] / header["weight"]), 1.0),
    }
