"""The fields of the anomaly or drift that a row has raised, in the user's units."""

from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import (
    BINS,
    BINS_AN_OCTAVE,
    FIRST_OCTAVE,
    LONG_RUN,
    RECENT,
    RECENT_SUM,
    REFERENCE,
    SPREAD,
)
from streamsmooth.core.sums.basis import by_target, half_width
from streamsmooth.engine.alerting.monitoring import restart_charts, widths_of
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.stream import Stream

LONGEST_DRIFT = 200
"""Subgroups after which a change is the new normal."""
_NARROWEST_ONE_IN, _WIDEST_ONE_IN = 16, 4  # of an axis: a place must have enough rows, and still be a place
_NOISE = 2.5  # spreads over the root of the rows: about two standard errors


def _in_units(stream: Stream, values: Floats, x: Floats) -> Floats:
    """Values of the curve at x, which has a row for each axis, from the scale of the smoothing."""
    settings = stream.design.settings
    if settings.y is None:
        return np.asarray((1 - stream.zero_share) * values * np.exp(-x[stream.design.logs].sum(axis=0)))
    return from_scale(settings, settings.y, values + stream.header["y_centre"])


def anomaly(stream: Stream) -> dict[str, Any]:
    """The fields of an `Anomaly` that come from the state, for the stream's latest row."""
    monitor = stream.monitor
    row = stream.buffer[-1]
    side = stream.rules.anomaly_side
    x = row[: stream.basis.axes]
    expected = float(monitor["expected"])
    threshold = float(monitor["threshold"])
    if stream.basis.regression:
        spread = float(monitor["spread"])
        score = (float(row[-1]) - expected) / spread
        values = [expected + k * spread for k in (0, -threshold, threshold)]
        expected, lower, upper = _in_units(stream, np.array(values), x).tolist()
        limits = None if side > 0 else lower, None if side < 0 else upper
    else:
        expected, lower = _in_units(stream, np.array([expected, monitor["peak"] / threshold]), x).tolist()
        edges = 2.0 ** (FIRST_OCTAVE + np.arange(BINS) / BINS_AN_OCTAVE)
        more_outlying = (
            monitor["histogram"][edges > monitor["outlyingness"]].sum() / monitor["histogram"].sum()
        )
        score = min(more_outlying, stream.rules.anomaly_rate)
        limits = (lower, None)
    return {"expected": expected, "lower_limit": limits[0], "upper_limit": limits[1], "score": float(score)}


def _smoothed(stream: Stream, sums: Floats) -> Floats:
    """Add up each target's neighbours, within a bandwidth or a sixteenth of the grid."""
    sums = sums.reshape(stream.mesh.sizes)
    for along, h in zip(stream.mesh.along_axes(), stream.by_axis("bandwidth").tolist(), strict=True):
        width = half_width(stream.basis, h)
        distances = (along[:, None] - along) / max(
            min(width, np.ptp(along) / _WIDEST_ONE_IN), np.ptp(along) / _NARROWEST_ONE_IN, 1e-300
        )
        sums = np.tensordot(sums, (1 - distances**2).clip(min=0), axes=(0, 0))
    return sums.ravel()


def _compared(stream: Stream) -> tuple[Floats, Floats, Floats]:
    """By target: the long-run curve, the recent one, and how far chance alone could set them apart."""
    columns = stream.monitor_columns
    rows = _smoothed(stream, columns[:, RECENT])
    if stream.basis.regression:
        reference = columns[:, LONG_RUN].copy()
        recent = reference + _smoothed(stream, columns[:, RECENT_SUM]) / rows
        return reference, recent, _NOISE * columns[:, SPREAD] / np.sqrt(rows)
    volumes = _smoothed(stream, widths_of(stream.mesh.along_axes()))
    total = stream.monitor["recent_rows"]
    reference = _smoothed(stream, columns[:, REFERENCE]) / stream.monitor["reference_counts"][0] / volumes
    return reference, rows / total / volumes, np.sqrt(rows) / total / volumes


def drift(stream: Stream) -> dict[str, Any] | None:
    """The fields of a `Drift` that come from the state, if this subgroup starts or ends one."""
    monitor = stream.monitor
    settings = stream.design.settings
    points = by_target(stream.table, len(stream.monitor_columns), slice(stream.basis.axes))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        reference, recent, noise = _compared(stream)
        before, after = _in_units(stream, np.array([reference, recent]), points)
        sure = abs(after - before) * (1 - noise / abs(recent - reference))
    target = int(np.argmax(np.nan_to_num(sure, nan=-np.inf)))
    change = float(after[target] - before[target])
    was_drifting = monitor["drifting"]
    if monitor["alarmed"] > LONGEST_DRIFT:
        stream.monitor_columns[:, LONG_RUN] += np.nan_to_num(recent - reference)
        restart_charts(stream, stream.monitor_columns[:, RECENT].copy())
        before = after
        change = 0.0
    least = settings.drift.min_change if settings.drift else 0
    monitor["drifting"] = monitor["alarmed"] > 0 and (was_drifting or abs(change) >= least)
    if monitor["drifting"] == was_drifting:
        return None
    return {
        "state": "started" if monitor["drifting"] else "ended",
        "at": {
            field: float(from_scale(settings, field, x))
            for field, x in zip(settings.x, points[:, target], strict=True)
        },
        "reference": float(before[target]),
        "recent": float(after[target]),
        "change": change,
    }
