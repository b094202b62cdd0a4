"""Describes a density's drift in the user's units, by setting the recent rows beside the reference."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import END
from streamsmooth.core.alerts.monitor import REFERENCE
from streamsmooth.core.baseline.comparing import compare_density
from streamsmooth.core.baseline.layout import Head, head_of
from streamsmooth.engine.alerting import evidence
from streamsmooth.engine.alerting.findings import (
    REPORTED_SHARES,
    Finding,
    cusums_of,
    in_units,
    quantiles_of,
    recent_rows,
)
from streamsmooth.engine.stream import Stream

_STRETCH_SHARES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
"""The axis is cut into stretches near the reference's quantiles at these, and around each repeated value."""
_SURE = 3  # standard errors of a stretch's share: a smaller change may be chance


class _Stretches(NamedTuple):
    """Consecutive parts of an axis."""

    cuts: Floats
    """Between them, on the scale of the smoothing."""
    widths: Floats
    """In the user's units; 0 for one that holds a single value."""
    reference: Floats
    recent: Floats
    """The shares of the rows in each."""


def _stretches(stream: Stream, axis: int, recent: Floats) -> _Stretches:
    head = head_of(stream.baseline(REFERENCE))
    cuts, below = head["cuts"][axis], head["below"][axis] / max(head["weight"], 1)
    around_ties = np.flatnonzero(np.nextafter(cuts[:-1], np.inf) == cuts[1:])
    kept = np.r_[around_ties, around_ties + 1, abs(below - _STRETCH_SHARES[:, None]).argmin(axis=1)]
    inner, first = np.unique(cuts[kept], return_index=True)
    low = recent.min() if recent.min() < inner[0] else cuts[0]
    high = recent.max() if recent.max() > inner[-1] else cuts[-1]
    edges = np.r_[low, inner, high]
    widths = np.diff(in_units(stream, stream.design.settings.x[axis], edges))
    return _Stretches(
        inner,
        np.where(np.nextafter(edges[:-1], np.inf) < edges[1:], widths, 0),
        np.diff(np.r_[0, below[kept][first], 1]).clip(0, 1),
        np.bincount(np.searchsorted(inner, recent), minlength=inner.size + 1) / recent.size,
    )


def _most_changed(stretches: _Stretches, aspect: int, rows: int) -> int:
    """The tail that moved; or of the stretches that have surely changed, the one whose density has most."""
    if aspect in (evidence.LOWER_TAIL, evidence.UPPER_TAIL):
        return 0 if aspect == evidence.LOWER_TAIL else stretches.cuts.size
    angles = np.arcsin(np.sqrt([stretches.reference, stretches.recent]))  # whose variance is 1 / (4 rows)
    errors = 2 * np.sqrt(rows) * abs(angles[1] - angles[0])
    heights = abs(stretches.recent - stretches.reference) / (stretches.widths + 1e-300)
    return int(np.argmax(np.where(errors >= min(_SURE, errors.max()), heights, -1)))


def _share_at_most(head: Head, axis: int, value: float) -> float:
    """The reference's share between the two cuts around a value, which is its own if it was common."""
    shares = np.diff(np.r_[0, head["below"][axis] / max(head["weight"], 1), 1]).clip(0, 1)
    return float(shares[np.searchsorted(head["cuts"][axis], value)])


def _middle(rows: Floats) -> Floats:
    """On each axis, a median that some row has."""
    return np.asarray(np.sort(rows, axis=0)[len(rows) // 2])


def finding(stream: Stream, *, anew: bool) -> Finding:
    """What has moved most, if `anew`; otherwise what was last reported, as it now is."""
    rows = recent_rows(stream)
    monitor = stream.monitor
    head = head_of(stream.baseline(REFERENCE))
    axis = int(np.argmax(cusums_of(stream).max(axis=1)) if anew else monitor["axis"])
    field = stream.design.settings.x[axis]
    stretches = _stretches(stream, axis, rows[:, axis])
    aspect = int(monitor["aspect"])
    place = monitor["place"][: stream.rules.axes]
    chosen = int(np.searchsorted(stretches.cuts, place[axis]))
    if anew:
        ranks = compare_density(stream.baseline(REFERENCE), rows, axis)
        aspect = evidence.likeliest_aspect(ranks[:, 0], ranks[:, 1], cusums_of(stream)[axis] > END)
        chosen = _most_changed(stretches, aspect, len(rows))
    inside = rows[np.searchsorted(stretches.cuts, rows[:, axis]) == chosen]
    if anew:
        place = _middle(inside if inside.size else rows)
        place[axis] = place[axis] if inside.size else stretches.cuts[min(chosen, stretches.cuts.size - 1)]
    repeats = int(np.count_nonzero(inside[:, axis] == place[axis]))
    width = float(stretches.widths[chosen]) or 1.0
    heights = float(stretches.reference[chosen]) / width, float(stretches.recent[chosen]) / width
    if repeats > max(len(inside) / 2, 1):  # a much-repeated value has a share, and no density
        heights = _share_at_most(head, axis, place[axis]), repeats / len(rows)
    shares = np.multiply(REPORTED_SHARES, head["weight"])
    before = np.interp(shares, head["below"][axis], in_units(stream, field, head["cuts"][axis]))
    after = quantiles_of(in_units(stream, field, rows[:, axis]), REPORTED_SHARES)
    return Finding(aspect, axis, place, *heights, np.array([before, after]))
