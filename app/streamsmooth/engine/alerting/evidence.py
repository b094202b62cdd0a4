"""What the ranks of the recent rows show: among which of them something moved, and which aspect it was."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.baseline.ranks import TAIL

CENTRE, SPREAD, UPPER_TAIL, LOWER_TAIL = range(4)
"""As in `baseline.ASPECTS`."""

_NARROWINGS = 5  # a neighbourhood has all of the rows, a half of them, and so on down to a sixteenth
_FEWEST_NEIGHBOURS = 12  # rows: the mean of fewer is mostly chance
_NOISE = 3.5  # standard errors, which even the best of many small neighbourhoods seldom gains by chance
_MOSTLY_TIED = 0.3  # the mean width of the ranks, beyond which y is a proportion and has no tails

# The aspect is that of the likeliest of a few changes to a normal law, given the rows between these ranks.
_EDGES = np.array([0, 0.01, 0.1, 0.5, 0.9, 0.99, 1])
_SHIFTS = (0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5)
_STRETCHES = (0.05, 0.3, 0.55, 0.75, 1.25, 1.5, 2, 3, 10)
_CONTAMINATIONS = (0.02, 0.04, 0.07, 0.1, 0.2, 0.3)
_STRAY_SHARE = 0.002  # added to every class, since no real change is just one of those


def _changed_normal(shift: float, stretch: float) -> Floats:
    changed = NormalDist(shift, stretch)
    return np.diff([0, *(changed.cdf(NormalDist().inv_cdf(edge)) for edge in _EDGES[1:-1]), 1])


def _changes() -> list[tuple[int, Floats]]:
    """Each change's aspect, and the shares of the rows that it puts between the edges."""
    usual = np.diff(_EDGES)
    top = np.eye(usual.size)[-1]
    longer = [(1 - share) * usual + share * top for share in _CONTAMINATIONS]
    longer += [usual + moved * np.array([0, 0, 0, 0, -1, 1]) for moved in (-0.01, 0.03, 0.06, 0.09)]
    return [
        *((CENTRE, _changed_normal(sign * shift, 1)) for shift in _SHIFTS for sign in (-1, 1)),
        *((SPREAD, _changed_normal(0, stretch)) for stretch in _STRETCHES),
        *((UPPER_TAIL, shares) for shares in longer),
        *((LOWER_TAIL, shares[::-1]) for shares in longer),
    ]


_ASPECTS, _SHARES = map(np.array, zip(*_changes(), strict=True))
_LOG_SHARES = np.log(_SHARES + _STRAY_SHARE)


def is_proportion(lowest: Floats, highest: Floats) -> bool:
    """Whether rows whose ranks have these ends are mostly tied, so that only their centre can move."""
    return bool(np.mean(highest - lowest) > _MOSTLY_TIED)


def likeliest_aspect(lowest: Floats, highest: Floats, suspected: Flags) -> int:
    """The aspect that has moved among rows whose ranks have these ends, of those that are `suspected`."""
    if is_proportion(lowest, highest):
        return CENTRE
    below = ((_EDGES[:, None] - lowest) / (highest - lowest)).clip(0, 1).sum(axis=1)
    return int(_ASPECTS[np.argmax(np.where(suspected[_ASPECTS], _LOG_SHARES @ np.diff(below), -np.inf))])


def _sizes(rows: int) -> list[int]:
    return sorted({min(max(rows >> halvings, _FEWEST_NEIGHBOURS), rows) for halvings in range(_NARROWINGS)})


def _neighbourhoods(x: Floats, departures: Floats) -> Iterator[tuple[Integers, Floats]]:
    """For each axis and size, the neighbours whose mean departure is largest, and its size."""
    for order in np.argsort(x, axis=0, kind="stable").T:
        sums = np.vstack([np.zeros(departures.shape[1]), departures[order]]).cumsum(axis=0)
        for size in _sizes(len(x)):
            means = abs(sums[size:] - sums[:-size]).max(axis=1) / size
            yield order[(start := int(np.argmax(means))) : start + size], means[start]


def most_significant(x: Floats, departures: Floats) -> Integers:
    """The rows that are neighbours along some axis, and most clearly depart from 0 in any one column."""
    return max(_neighbourhoods(x, departures), key=lambda found: found[1] * np.sqrt(found[0].size))[0]


def most_changed(x: Floats, departures: Floats) -> Integers:
    """The `most_significant` rows, unless fewer have surely departed further."""
    best = most_significant(x, departures[:, None])
    least = abs(departures[best].mean())
    for rows, mean in _neighbourhoods(x, departures[:, None]):
        deviation = max(
            departures[rows].std(), np.diff(departures[best]).std() / np.sqrt(2) if best.size > 2 else 0
        )
        if (sure := mean - _NOISE * deviation / np.sqrt(rows.size)) > least:
            best, least = rows, sure
    return best


def overfill_tail(beyond: Flags) -> bool:
    """Whether surely more rows are beyond some limit than one tail holds."""
    usual = TAIL * beyond.size
    return bool(beyond.sum() > usual + _NOISE * np.sqrt(usual))


def nearest(x: Floats, place: Floats) -> Integers:
    """The eighth of the rows that is nearest to a place, by their ranks along each axis."""
    ordered = np.sort(x, axis=0).T
    steps = [
        np.searchsorted(along, column) - np.searchsorted(along, at)
        for along, column, at in zip(ordered, x.T, place, strict=True)
    ]
    return np.argsort(np.square(steps).sum(axis=0), kind="stable")[: max(len(x) // 8, _FEWEST_NEIGHBOURS)]
