"""Converts the monitor of snapshot format 1, which followed means, into today's, which follows ranks.

A regression's long-run curve and spreads become a reference that charts means as before, until the stream's
next rows have made a full one. A density's counts by quartile become a reference with those three cuts. The
charts keep their variances and CUSUMs, so a drift that was under way goes on.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.densities import copy_densities
from streamsmooth.core.alerts.monitor import BELOW, BINS_AN_OCTAVE, REFERENCE, judges_by_density
from streamsmooth.core.baseline import layout as baseline
from streamsmooth.core.baseline.learning import begin
from streamsmooth.core.sums.basis import by_target
from streamsmooth.engine.design import Design
from streamsmooth.engine.storage.sections import Sections, stream_from
from streamsmooth.engine.stream import Stream

_STAND_INS = 10_000  # rows on the long-run curve, which give a reference all the regions that it can use
_STEPS = np.sqrt([2.0, 3.0, 5.0, 7.0, 11.0])  # multiples of these spread evenly, in any number of dimensions
_CHART_FIELDS = {
    baseline.STEPS: "steps",
    baseline.LAST: "last",
    baseline.VARIANCE: "variance",
    baseline.COVARIANCE: "covariance",
    baseline.WHITENED_VARIANCE: "whitened_variance",
}


def _stand_ins(stream: Stream, targets: NDArray[Any]) -> tuple[Floats, Floats]:
    """Rows on the long-run curve, as dense as the stream's own, and the spread at each."""
    shape = tuple(stream.mesh.sizes)
    curve = targets["long_run"].reshape(shape) + stream.header["y_centre"]
    shares = np.where(np.isnan(curve).ravel(), 0, targets["residual_count"] + 1).cumsum()
    draws = np.outer(np.arange(1, _STAND_INS + 1), _STEPS) % 1
    nearest = np.searchsorted(shares, draws[:, -1] * shares[-1])
    x = by_target(stream.table, len(targets), slice(stream.rules.axes)).T[nearest]
    y = curve.ravel()[nearest]
    for axis, along in enumerate(stream.mesh.along_axes()):
        if along.size > 1 and not stream.header["on_values"][axis]:
            index = np.unravel_index(nearest, shape)[axis]
            offsets = (draws[:, axis] - 0.5) * np.gradient(along)[index]
            x[:, axis] += offsets
            y += offsets * np.nan_to_num(np.gradient(curve, along, axis=axis).ravel()[nearest])
    return np.column_stack([x, y]), targets["spread"][nearest]


def _convert_regression(stream: Stream, old: Any, targets: NDArray[Any]) -> None:
    reference = stream.baseline(REFERENCE)
    rows, spreads = _stand_ins(stream, targets)
    begin(reference, stream.rules, rows, 0)
    extent = np.ptp(rows[:, :-1], axis=0) + 1e-300
    for index in range(baseline.head_of(reference)["regions"]):
        middle = baseline.axes_of(reference, stream.rules, index)[:, baseline.MIDDLE]
        spread = spreads[np.argmin(abs((rows[:, :-1] - middle) / extent).sum(axis=1))]
        if np.isfinite(spread):
            region = baseline.region_of(reference, stream.rules, index)
            region["scale"] = region["spreads"] = spread
            region["unsolved"] = 0
    charts = baseline.charts_of(reference, stream.rules)
    for field, name in _CHART_FIELDS.items():
        charts[:, 0, field] = old[name][: len(charts)]
    charts[:, 0, [baseline.UPWARD, baseline.DOWNWARD]] = old["cusums"][:, : len(charts)].T


def _convert_density(stream: Stream, old: Any) -> None:
    head = baseline.head_of(stream.baseline(REFERENCE))
    charts = baseline.charts_of(stream.baseline(REFERENCE), stream.rules)
    head["weight"] = old["reference_counts"][0]
    for axis in range(stream.rules.axes):
        quarters = slice(1 + 4 * axis, 5 + 4 * axis)
        head["cuts"][axis] = np.repeat(old["quartiles"][axis], baseline.CUTS // 3)
        head["below"][axis] = np.repeat(old["reference_counts"][quarters].cumsum()[:3], baseline.CUTS // 3)
        for field, name in _CHART_FIELDS.items():
            charts[axis, :, field] = old[name][quarters].max()
        charts[axis, :2, [baseline.UPWARD, baseline.DOWNWARD]] = old["cusums"][:, quarters].max()


def _convert_thresholds(stream: Stream, old: Any) -> None:
    monitor = stream.monitor
    monitor["scored"] = old["histogram"].sum()
    threshold = old["threshold"] if np.isfinite(old["threshold"]) else 0.0
    if judges_by_density(stream.rules):  # outlyingness was measured from the peak
        copy_densities(stream.state, stream.basis, stream.rules)
        factor = monitor["usual_density"] / old["peak"] if monitor["usual_density"] and old["peak"] else 1.0
        monitor["thresholds"][BELOW] = factor * threshold
        bins = np.arange(old["histogram"].size)
        moved = (bins + round(BINS_AN_OCTAVE * np.log2(factor))).clip(0, bins[-1])
        monitor["histograms"][BELOW] = np.bincount(moved, old["histogram"], bins.size)
    else:  # one histogram had both sides, unless only one was watched
        monitor["thresholds"] = threshold
        monitor["histograms"] = old["histogram"] / (1 if stream.rules.anomaly_side else 2)


def converted(design: Design, stored: Sections) -> Stream:
    """The stream that has these sections of format 1."""
    sections = dict(stored)
    record, targets = sections.pop("monitor", None), sections.pop("monitored_targets", None)
    stream = stream_from(design, sections)
    if record is None or targets is None or not record[0]["on"]:
        return stream
    old = record[0]
    targets = targets[: stream.target_count]
    if not stream.basis.regression:
        _convert_density(stream, old)
    elif np.isfinite(targets["long_run"]).any():
        _convert_regression(stream, old, targets)
    else:
        return stream
    head = baseline.head_of(stream.baseline(REFERENCE))
    head["on"] = head["by_means"] = 1
    head["quartiles"] = old["quartiles"]
    head["subgroups"] = old["subgroups"]
    monitor = stream.monitor
    monitor["alarmed"] = old["alarmed"] > 0
    monitor["announced"] = monitor["drifting"] = old["drifting"]
    monitor["place"] = old["quartiles"][:, 1]
    _convert_thresholds(stream, old)
    return stream
