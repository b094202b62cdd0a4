"""Describes a regression's drift in the user's units, by setting the recent rows beside the reference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.alerts.charts import END
from streamsmooth.core.alerts.monitor import REFERENCE
from streamsmooth.core.baseline.comparing import compare_regression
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

_SHARES = (np.arange(101) + 0.5) / 101
"""The quantiles at these stand for the reference's distribution. The middle one is its median."""


def _without_extremes(sample: Floats) -> Floats:
    return sample.clip(*quantiles_of(sample, (0.02, 0.98)))


_MEASURES: dict[int, Callable[[Floats], float]] = {
    evidence.CENTRE: lambda sample: float(_without_extremes(sample).mean()),
    evidence.SPREAD: lambda sample: float(np.ptp(quantiles_of(sample, (0.1, 0.9)))),
    evidence.UPPER_TAIL: lambda sample: float(quantiles_of(sample, (0.99,))[0]),
    evidence.LOWER_TAIL: lambda sample: float(quantiles_of(sample, (0.01,))[0]),
}


class _Compared(NamedTuple):
    """The recent rows whose x the reference knows, on the scale of the smoothing."""

    x: Floats
    y: Floats
    quantiles: Floats
    """The reference's at each x, at `_SHARES`."""


def _measured(
    stream: Stream, field: str, rows: _Compared, aspect: int, near: Integers, *, anew: bool
) -> Finding:
    """An aspect of some neighbours, which are all moved along the median curve to one of them."""
    medians = rows.quantiles[:, _SHARES.size // 2]
    middle = near[near.size // 2 if anew else 0]
    moves = medians[middle] - medians[near]
    reference = in_units(stream, field, rows.quantiles[near] + moves[:, None])
    recent = in_units(stream, field, rows.y[near] + moves)
    if _MEASURES[aspect](reference) == _MEASURES[aspect](recent) and anew:  # as with counts, it may be tied
        aspect = evidence.CENTRE
    measured = _MEASURES[aspect](reference), _MEASURES[aspect](recent)
    both = np.array([quantiles_of(sample, REPORTED_SHARES) for sample in (reference, recent)])
    return Finding(aspect, 0, rows.x[middle], *measured, both)


def _far_tail(stream: Stream, field: str, rows: _Compared, suspected: Flags, least: float) -> Finding | None:
    """A suspected tail that has surely moved outward by `least`. Ranks hide it behind a shift of all rows."""
    y = in_units(stream, field, rows.y)
    p1, p99 = in_units(stream, field, rows.quantiles[:, [1, -2]]).T
    for aspect, beyond in ((evidence.UPPER_TAIL, y > p99 + least), (evidence.LOWER_TAIL, y < p1 - least)):
        if suspected[aspect] and evidence.overfill_tail(beyond):
            near = evidence.most_significant(rows.x, beyond[:, None].astype(float))
            return _measured(stream, field, rows, aspect, near, anew=True)
    return None


def finding(stream: Stream, field: str, *, anew: bool) -> Finding | None:
    """What has moved most, if `anew`; otherwise what was last reported, as it now is.

    It is None if the reference knows none of the recent rows' x.
    """
    recent = recent_rows(stream)
    ranks, quantiles = compare_regression(stream.baseline(REFERENCE), stream.rules, recent, _SHARES)
    known = ~np.isnan(ranks[:, 0])
    if not known.any():
        return None
    rows, ranks = _Compared(recent[known, :-1], recent[known, -1], quantiles[known]), ranks[known]
    if not anew:
        near = evidence.nearest(rows.x, stream.monitor["place"][: stream.rules.axes])
        return _measured(stream, field, rows, int(stream.monitor["aspect"]), near, anew=False)
    suspected = cusums_of(stream).max(axis=0) > END
    near = evidence.most_significant(rows.x, ranks[:, 2:] * suspected)
    aspect = evidence.likeliest_aspect(ranks[near, 0], ranks[near, 1], suspected)
    if aspect == evidence.CENTRE:
        departures = in_units(stream, field, rows.y) - in_units(stream, field, rows.quantiles).mean(axis=1)
        near = evidence.most_changed(rows.x, _without_extremes(departures))
    found = _measured(stream, field, rows, aspect, near, anew=True)
    drift = stream.design.settings.drift
    too_small = drift and abs(found.recent - found.reference) < drift.min_change
    if drift and too_small and not evidence.is_proportion(ranks[:, 0], ranks[:, 1]):
        return _far_tail(stream, field, rows, suspected, drift.min_change) or found
    return found
