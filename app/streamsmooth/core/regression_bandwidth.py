"""Chooses a regression's bandwidths from the summary, by cross-validation."""

import math
from collections.abc import Callable

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.cross_validation import held_out_error
from streamsmooth.core.profiles import Profile
from streamsmooth.core.samples import Sample, sample_of
from streamsmooth.core.summary import FOLDS, Summary
from streamsmooth.core.targets import Mesh

RESOLUTION = 2
"""In gaps between cells, the least triweight bandwidth that reaches enough of them."""
_WIDEST = 4  # ranges of the data: the fit is all but global
_STEP = math.log(1.4)
_SCAN_STEP = math.log(2)
_EDGE = 0.005
_GROUPS = 24
_SORTED = 0.7
_NOISE = 30  # a gain of less than this many cells' errors may be chance
_HOLE = 2.5  # in gaps


def _counts_along(summary: Summary, axis: int) -> Floats:
    """Counts by fold and by one axis's anchor."""
    room = summary.anchors.shape[1]
    return np.asarray(summary.cells[:, :, 0].reshape(FOLDS, room**axis, room, -1).sum(axis=(1, 3)))


def _is_sorted(counts: Floats) -> bool:
    """Whether each stretch of the axis lies mostly in one fold, as it does when x is time."""
    passed = counts.sum(axis=0).cumsum()
    firsts = np.unique(np.searchsorted(passed, passed[-1] * np.arange(_GROUPS) / _GROUPS, "right"))
    return bool(np.add.reduceat(counts, firsts, axis=1).max(axis=0).sum() > _SORTED * passed[-1])


def _without_outliers(summary: Summary) -> Summary:
    """Empty the cells whose y is wild in their fold alone. It would widen the bandwidth everywhere."""
    used, y = summary.cells[:, :, 0] > 0, summary.cells[:, :, -1]
    ordered = np.sort(y[used])
    low, high = ordered[[ordered.size // 50, -1 - ordered.size // 50]]
    if low == high or (2 * low - high <= ordered[0] and ordered[-1] <= 2 * high - low):
        return summary
    wild = used & ((y < 2 * low - high) | (y > 2 * high - low))
    wild &= 2 * wild.sum(axis=0) < used.sum(axis=0)
    return summary._replace(cells=summary.cells * ~wild[:, :, None])


def _dealt_by_position(summary: Summary) -> Summary:
    """The same cells, with neighbours in different folds."""
    axes, room = summary.anchors.shape
    counts = summary.cells[:, :, :1]
    total, cells = counts.sum(axis=0), np.zeros_like(summary.cells)
    means = (summary.cells[:, :, 1:] * (counts / total.clip(min=1e-300))).sum(axis=0)
    folds = np.indices((room,) * axes).sum(axis=0).ravel() % FOLDS
    cells[folds, np.arange(folds.size)] = np.hstack([total, means])
    return summary._replace(cells=cells)


def _scoring(summary: Summary, sample: Sample, along: list[Floats]) -> Floats:
    """Each row's count, or 0 where the other folds would have to extrapolate to it."""
    room, (folds, cells) = summary.anchors.shape[1], summary.cells[:, :, 0].nonzero()
    scoring = sample.worth[:, 0].copy()
    for counts, indices in zip(along, np.unravel_index(cells, (room,) * len(along)), strict=True):
        others = counts.sum(axis=0) - counts
        up_to = others.cumsum(axis=1)
        total = up_to[:, -1:]
        scoring *= ((up_to > _EDGE * total) & (total - up_to + others > _EDGE * total))[folds, indices]
    return scoring


def _narrowest(profile: Profile) -> float:
    """Discrete values may each stand alone. Others need neighbours: more, the fewer observations each has."""
    return profile.gap * (
        0.9 if profile.discrete else RESOLUTION + 3 * profile.counts.size / float(profile.counts.sum())
    )


def _descend(error: Callable[[Floats], float], at: Floats, axis: int, least: float, most: float) -> Floats:
    """Walk downhill along one axis, and finish at the vertex of the parabola through the last three."""

    def moved(steps: float) -> Floats:
        return np.where(np.arange(at.size) == axis, np.clip(at + steps * _STEP, least, most), at)

    step = 0
    while True:
        narrower, here, wider = (error(moved(step + side)) for side in (-1, 0, 1))
        if wider <= here and moved(step)[axis] < most and wider <= narrower:
            step += 1
        elif narrower < here:
            step -= 1
        else:
            bend, inside = narrower - 2 * here + wider, least < moved(step)[axis] < most
            return moved(step + (narrower - wider) / (2 * bend) if inside and bend > 0 else step)


def choose(
    summary: Summary, profiles: list[Profile], basis: Basis, last: Floats | None, scan: bool
) -> Floats:
    """The bandwidths, for the kernel of `basis`, that predict best. An axis without spread gets 1.

    The search starts from the logs of the `last` choice, or with `scan` from the best of every width. It
    goes far below the last choice only for a gain that noise does not explain.
    """
    summary = _without_outliers(summary)
    along = [_counts_along(summary, axis) for axis in range(basis.axes)]
    if dealt := any(map(_is_sorted, along)):
        summary = _dealt_by_position(summary)
        along = [_counts_along(summary, axis) for axis in range(basis.axes)]
    sample, anchors = sample_of(summary.cells, 1.0), Mesh(summary.anchors, summary.sizes)
    scoring, known = _scoring(summary, sample, along), dict[bytes, float]()
    y = sample.rows[:, -1]
    rounding = 1e-12 * float(scoring @ y**2)  # errors below it are equal, and then the widest wins

    def error(logs: Floats) -> float:
        if (key := logs.round(9).tobytes()) not in known:
            known[key] = max(held_out_error(sample, scoring, anchors, basis, np.exp(logs)), rounding)
        return known[key]

    most = np.log([_WIDEST * profile.range or 1 for profile in profiles])
    least = np.log([_narrowest(profile) or 1 for profile in profiles]).clip(max=most)
    start = last
    if scan or start is None:
        steps = range(math.ceil((most - least).max() / _SCAN_STEP) + 1)
        start = min((np.maximum(most - step * _SCAN_STEP, least) for step in steps), key=error)
    best = start.clip(least, most)
    for axis in range(basis.axes):
        best = _descend(error, best, axis, least[axis], most[axis])
    if last is not None and error(last.clip(least, most)) < error(best) * (1 + _NOISE / scoring.size):
        best = np.maximum(best, np.minimum(last - _STEP, most))
    # Predicting a cell from its neighbours takes a bandwidth that also spans the hole.
    hole = dealt * _HOLE * np.array([profile.gap for profile in profiles])
    return np.asarray(np.sqrt(np.maximum(np.exp(2 * best) - hole**2, np.exp(2 * least))))
