"""Describes, in the user's units, the alert that a row has raised."""

from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts import monitor
from streamsmooth.core.sums.basis import by_target, half_width
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.monitoring import restart_charts, widths_of
from streamsmooth.engine.stream import Stream

_LONGEST_DRIFT = 200
"""Chunks after which a change is the new normal."""
_NOISE = 2.5  # spreads over the root of the rows: about two standard errors


def _in_units(stream: Stream, values: Floats, x: Floats) -> Floats:
    """Values of the curve at x, which has a row for each axis, from the scale of the smoothing."""
    settings = stream.design.settings
    if settings.y is None:
        return np.asarray(values * np.exp(-x[stream.design.logs].sum(axis=0)))
    return from_scale(settings, settings.y, values + stream.header["y_centre"])


def anomaly(stream: Stream) -> dict[str, Any]:
    """The fields of an `Anomaly` that come from the state, for the stream's latest row."""
    tally, row, side = stream.tally, stream.held[-1], stream.layout.watching.side
    x, expected, threshold = row[: stream.basis.axes], float(tally["expected"]), float(tally["threshold"])
    if stream.basis.regression:
        spread = float(tally["spread"])
        score, values = (
            (row[-1] - expected) / spread,
            [expected + k * spread for k in (0, -threshold, threshold)],
        )
        expected, lower, upper = _in_units(stream, np.array(values), x).tolist()
        limits = None if side > 0 else lower, None if side < 0 else upper
    else:
        expected, lower = _in_units(stream, np.array([expected, tally["peak"] / threshold]), x).tolist()
        edges = 2.0 ** (monitor.FIRST_OCTAVE + np.arange(monitor.BINS) / monitor.BINS_AN_OCTAVE)
        odder = tally["histogram"][edges > tally["oddness"]].sum() / tally["histogram"].sum()
        score, limits = min(odder, stream.layout.watching.rate), (lower, None)
    return {"expected": expected, "lower_limit": limits[0], "upper_limit": limits[1], "score": float(score)}


def _smoothed(stream: Stream, sums: Floats) -> Floats:
    """Add up each target's neighbours, within a bandwidth or a sixteenth of the grid."""
    sums = sums.reshape(stream.mesh.sizes)
    for along, h in zip(stream.positions(), stream.by_axis("bandwidth").tolist(), strict=True):
        width = half_width(stream.basis, h)
        distances = (along[:, None] - along) / max(min(width, np.ptp(along) / 4), np.ptp(along) / 16, 1e-300)
        sums = np.tensordot(sums, (1 - distances**2).clip(min=0), axes=(0, 0))
    return sums.ravel()


def _compared(stream: Stream) -> tuple[Floats, Floats, Floats]:
    """By target: the long-run curve, the recent one, and how far chance alone could set them apart."""
    columns = stream.columns
    rows = _smoothed(stream, columns[:, monitor.RECENT])
    if stream.basis.regression:
        reference = columns[:, monitor.LONG_RUN].copy()
        recent = reference + _smoothed(stream, columns[:, monitor.RECENT_SUM]) / rows
        return reference, recent, _NOISE * columns[:, monitor.SPREAD] / np.sqrt(rows)
    volumes, total = _smoothed(stream, widths_of(stream.positions())), stream.tally["recent_rows"]
    reference = (
        _smoothed(stream, columns[:, monitor.REFERENCE]) / stream.tally["reference_counts"][0] / volumes
    )
    return reference, rows / total / volumes, np.sqrt(rows) / total / volumes


def drift(stream: Stream) -> dict[str, Any] | None:
    """The fields of a `Drift` that come from the state, if this chunk starts or ends one."""
    tally, settings = stream.tally, stream.design.settings
    points = by_target(stream.table, len(stream.columns), slice(stream.basis.axes))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        reference, recent, noise = _compared(stream)
        before, after = _in_units(stream, np.array([reference, recent]), points)
        sure = abs(after - before) * (1 - noise / abs(recent - reference))
    target = int(np.argmax(np.nan_to_num(sure, nan=-np.inf)))
    change, was_drifting = float(after[target] - before[target]), tally["drifting"]
    if tally["alarmed"] > _LONGEST_DRIFT:
        stream.columns[:, monitor.LONG_RUN] += np.nan_to_num(recent - reference)
        restart_charts(stream, stream.columns[:, monitor.RECENT].copy())
        before, change = after, 0.0
    least = settings.drift.min_change if settings.drift else 0
    tally["drifting"] = tally["alarmed"] > 0 and (was_drifting or abs(change) >= least)
    if tally["drifting"] == was_drifting:
        return None
    return {
        "state": "started" if tally["drifting"] else "ended",
        "at": {
            field: float(from_scale(settings, field, x))
            for field, x in zip(settings.x, points[:, target], strict=True)
        },
        "reference": float(before[target]),
        "recent": float(after[target]),
        "change": change,
    }
