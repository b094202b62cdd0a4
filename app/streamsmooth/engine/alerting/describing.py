"""Describes a drift in the user's units, by setting the recent rows beside the reference baseline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import END
from streamsmooth.core.alerts.monitor import LOG_OF_ZERO, RECENT, REFERENCE, recent_of
from streamsmooth.core.baseline.comparing import compare
from streamsmooth.core.baseline.layout import DOWNWARD, UPWARD, charts_of
from streamsmooth.core.state.sections import monitor_of
from streamsmooth.engine.alerting import evidence
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.stream import Stream

REPORTED_SHARES = (0.01, 0.1, 0.5, 0.9, 0.99)
_SHARES = (np.arange(101) + 0.5) / 101
"""The quantiles at these stand for the reference's distribution. The middle one is its median."""
_STRETCH_SHARES = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)
"""Between the reference's quantiles at these, a density's two heights are compared."""
_SURE = 0.6  # of the most significant change in a stretch's share: the others may be chance


class Finding(NamedTuple):
    """What has moved, where and how far."""

    aspect: int
    axis: int
    """Of a density: the one whose distribution moved."""
    place: Floats
    """On the scale of the smoothing."""
    reference: float
    recent: float
    quantiles: Floats
    """The reference's and the recent, at `REPORTED_SHARES`."""


def in_units(stream: Stream, field: str, values: Floats) -> Floats:
    """Values of a field as the user gave them, zeros on a log axis included."""
    settings = stream.design.settings
    if field not in settings.transform:
        return values
    return np.where(values < LOG_OF_ZERO / 2, 0.0, from_scale(settings, field, values))


def _quantiles(sample: Floats, shares: tuple[float, ...]) -> Floats:
    """Values that a sample really has, so that repeated ones stay exact."""
    return np.asarray(np.sort(sample, axis=None)[(np.multiply(shares, sample.size - 1) + 0.5).astype(int)])


def _without_extremes(sample: Floats) -> Floats:
    return sample.clip(*_quantiles(sample, (0.02, 0.98)))


_MEASURES: dict[int, Callable[[Floats], float]] = {
    evidence.CENTRE: lambda sample: float(_without_extremes(sample).mean()),
    evidence.SPREAD: lambda sample: float(np.ptp(_quantiles(sample, (0.1, 0.9)))),
    evidence.UPPER_TAIL: lambda sample: float(_quantiles(sample, (0.99,))[0]),
    evidence.LOWER_TAIL: lambda sample: float(_quantiles(sample, (0.01,))[0]),
}


def _recent_rows(stream: Stream) -> Floats:
    return recent_of(monitor_of(stream.state, stream.rules), stream.rules)[
        : min(stream.monitor["seen"], RECENT)
    ]


def _cusums(stream: Stream) -> Floats:
    """The reference's, by place and aspect."""
    return np.asarray(
        charts_of(stream.baseline(REFERENCE), stream.rules)[..., [UPWARD, DOWNWARD]].max(axis=2)
    )


def _of_regression(stream: Stream, field: str, *, anew: bool) -> Finding | None:
    rows = _recent_rows(stream)
    ranks, quantiles = compare(stream.baseline(REFERENCE), stream.rules, rows, 0, _SHARES)
    known = ~np.isnan(ranks[:, 0])
    if not known.any():
        return None
    x, y, ranks, quantiles = rows[known, :-1], rows[known, -1], ranks[known], quantiles[known]
    medians = quantiles[:, _SHARES.size // 2]
    if anew:
        suspected = _cusums(stream).max(axis=0) > END
        near = evidence.most_changed(x, ranks[:, 2:] * suspected, by_size=False)
        aspect = evidence.likeliest_aspect(ranks[near, 0], ranks[near, 1], suspected)
        if aspect == evidence.CENTRE:
            departures = in_units(stream, field, y) - in_units(stream, field, quantiles).mean(axis=1)
            near = evidence.most_changed(x, _without_extremes(departures)[:, None], by_size=True)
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
    both = np.array([_quantiles(sample, REPORTED_SHARES) for sample in (reference, recent)])
    return Finding(aspect, 0, x[middle], *measured, both)


def _stretches(reference: Floats, recent: Floats) -> Floats:
    """The ends of stretches that cover two samples. A much-repeated value is a stretch of no width."""
    edges = _quantiles(reference, _STRETCH_SHARES)
    edges[0] = min(edges[0], recent.min())
    edges[-1] = max(edges[-1], recent.max())
    return np.column_stack([edges[:-1], edges[1:]])


def _shares_in(stretches: Floats, sample: Floats) -> Floats:
    """The share of a sample in each stretch. A repeated value belongs only to its own."""
    low, high = stretches.T[:, :, None]
    repeated = np.isin(sample, stretches[stretches[:, 0] == stretches[:, 1], 0])
    return np.asarray(((low <= sample) & (sample <= high) & (repeated == (low == high))).mean(axis=1))


def _of_density(stream: Stream, *, anew: bool) -> Finding:
    rows = _recent_rows(stream)
    axis = int(np.argmax(_cusums(stream).max(axis=1)) if anew else stream.monitor["axis"])
    field = stream.design.settings.x[axis]
    ranks, quantiles = compare(stream.baseline(REFERENCE), stream.rules, rows, axis, _SHARES)
    suspected = _cusums(stream)[axis] > END
    aspect = (
        evidence.likeliest_aspect(ranks[:, 0], ranks[:, 1], suspected) if anew else stream.monitor["aspect"]
    )
    reference, recent = in_units(stream, field, quantiles[0]), in_units(stream, field, rows[:, axis])
    stretches = _stretches(reference, recent)
    before, after = _shares_in(stretches, reference), _shares_in(stretches, recent)
    widths = np.diff(stretches)[:, 0]
    significance = abs(np.sqrt(after) - np.sqrt(before))
    if not anew:
        at = in_units(stream, field, stream.monitor["place"][axis : axis + 1])
        chosen = int(np.argmin(abs(at.clip(*stretches.T) - at) + np.where(widths > 0, np.spacing(at), 0)))
    elif aspect in (evidence.UPPER_TAIL, evidence.LOWER_TAIL):
        chosen = 0 if aspect == evidence.LOWER_TAIL else -1
    else:
        sure = significance >= _SURE * significance.max()
        chosen = int(np.argmax(np.where(sure, abs(after - before) / (widths + 1e-300), -1)))
    low, high = stretches[chosen]
    inside = rows[(low <= recent) & (recent <= high)]
    place = np.median(inside if inside.size else rows, axis=0)
    if not inside.size:
        place[axis] = quantiles[0, np.argmin(abs(reference - (low + high) / 2))]
    width = float(widths[chosen]) or 1.0  # a repeated value has a share, and no density
    both = np.array([_quantiles(sample, REPORTED_SHARES) for sample in (reference, recent)])
    return Finding(aspect, axis, place, float(before[chosen]) / width, float(after[chosen]) / width, both)


def finding(stream: Stream, *, anew: bool) -> Finding | None:
    """What has moved most, if `anew`; otherwise what was last reported, as it now is.

    It is None if the reference knows none of the recent rows' x.
    """
    field = stream.design.settings.y
    with np.errstate(over="ignore", invalid="ignore"):
        return _of_density(stream, anew=anew) if field is None else _of_regression(stream, field, anew=anew)


def compile_for(stream: Stream) -> None:
    """Compile what describing a drift of this stream would need."""
    compare(stream.baseline(REFERENCE), stream.rules, _recent_rows(stream)[:0], 0, _SHARES)
