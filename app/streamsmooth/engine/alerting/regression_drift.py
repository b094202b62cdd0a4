"""Describes a regression's drift in the user's units, by setting the recent rows beside the reference."""

from collections.abc import Callable

import numpy as np

from streamsmooth.arrays import Floats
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


def finding(stream: Stream, field: str, *, anew: bool) -> Finding | None:
    """What has moved most, if `anew`; otherwise what was last reported, as it now is.

    It is None if the reference knows none of the recent rows' x.
    """
    rows = recent_rows(stream)
    ranks, quantiles = compare_regression(stream.baseline(REFERENCE), stream.rules, rows, _SHARES)
    known = ~np.isnan(ranks[:, 0])
    if not known.any():
        return None
    x, y, ranks, quantiles = rows[known, :-1], rows[known, -1], ranks[known], quantiles[known]
    medians = quantiles[:, _SHARES.size // 2]
    if anew:
        suspected = cusums_of(stream).max(axis=0) > END
        near = evidence.most_significant(x, ranks[:, 2:] * suspected)
        aspect = evidence.likeliest_aspect(ranks[near, 0], ranks[near, 1], suspected)
        if aspect == evidence.CENTRE:
            departures = in_units(stream, field, y) - in_units(stream, field, quantiles).mean(axis=1)
            near = evidence.most_changed(x, _without_extremes(departures))
    else:
        aspect = int(stream.monitor["aspect"])
        near = evidence.nearest(x, stream.monitor["place"][: stream.rules.axes])
    # All the neighbours are moved along the median curve to the middle one.
    middle = near[near.size // 2 if anew else 0]
    moves = medians[middle] - medians[near]
    reference = in_units(stream, field, quantiles[near] + moves[:, None])
    recent = in_units(stream, field, y[near] + moves)
    if _MEASURES[aspect](reference) == _MEASURES[aspect](recent) and anew:  # as with counts, it may be tied
        aspect = evidence.CENTRE
    measured = _MEASURES[aspect](reference), _MEASURES[aspect](recent)
    both = np.array([quantiles_of(sample, REPORTED_SHARES) for sample in (reference, recent)])
    return Finding(aspect, 0, x[middle], *measured, both)
