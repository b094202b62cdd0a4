"""What a drift event says, and what describing a regression's and a density's have in common."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import LOG_OF_ZERO, RECENT, REFERENCE, recent_of
from streamsmooth.core.baseline.layout import DOWNWARD, UPWARD, charts_of
from streamsmooth.core.state.sections import monitor_of
from streamsmooth.engine.domain import from_scale
from streamsmooth.engine.stream import Stream

REPORTED_SHARES = (0.01, 0.1, 0.5, 0.9, 0.99)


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


def quantiles_of(sample: Floats, shares: tuple[float, ...]) -> Floats:
    """Values that a sample really has, so that repeated ones stay exact."""
    return np.asarray(np.sort(sample, axis=None)[(np.multiply(shares, sample.size - 1) + 0.5).astype(int)])


def recent_rows(stream: Stream) -> Floats:
    """The rows that a drift is described by, in no particular order."""
    return recent_of(monitor_of(stream.state, stream.rules), stream.rules)[
        : min(stream.monitor["seen"], RECENT)
    ]


def cusums_of(stream: Stream) -> Floats:
    """The higher of each of the reference's pairs of CUSUMs, by place and aspect."""
    return np.asarray(
        charts_of(stream.baseline(REFERENCE), stream.rules)[..., [UPWARD, DOWNWARD]].max(axis=2)
    )
