"""What choosing a regression's and a density's bandwidths have in common: a risk on each rung of a ladder."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import count_before
from streamsmooth.jit.decorators import borrowing, compiled

RUNG = np.sqrt(2)
"""The ratio of one bandwidth to the next. Near its least, the risk changes by a tenth over it."""
_DEEPEST_DIP = 0.25  # in the log of the risk between two rungs, as a power law of bias and variance has it
_SMOOTHED = 0.2  # bandwidths, over which a neighbour's weight in a choice falls by e
_TOLERATED = 0.6  # in the log of the risk: a rung that is worse by this has no weight
MOST_GAPS = 20_000
"""Between cells, in the range of the data. With more, a few far cells would decide the wide rungs."""
MOST_RUNGS = 34
"""From twice that range to a quarter of a gap."""


@borrowing
def interpolated(x: Floats, values: Floats, at: float) -> float:
    """The line between the two values around a place, or the nearest value beyond the ends."""
    right = count_before(x, at, False)
    if right == 0 or right == x.size:
        return float(values[min(right, x.size - 1)])
    share = (at - x[right - 1]) / (x[right] - x[right - 1])
    return float(values[right] if share == 1 else (1 - share) * values[right - 1] + share * values[right])


@borrowing
def average_nearby(x: Floats, values: Floats, reach: float, averages: Floats) -> None:
    """Write each finite value's biweight average with the finite ones within reach."""
    first = 0
    for i in range(x.size):
        while x[first] <= x[i] - reach and first < i:
            first += 1
        total = weights = 0.0
        for j in range(first, x.size):
            offset = (x[j] - x[i]) * (1 / reach)
            if offset >= 1:
                break
            if np.isfinite(values[j]):
                weight = (1 - offset * offset) ** 2
                total += weight * values[j]
                weights += weight
        averages[i] = total / weights if np.isfinite(values[i]) else values[i]


@borrowing
def _risk_at(risks: Floats, step: int) -> float:
    """The risk so many half rungs down. Between two rungs it is on the cubic through four."""
    rung = step // 2
    if step % 2 == 0:
        return float(risks[rung])
    inner = (risks[rung] + risks[rung + 1]) / 2
    outer = (risks[rung - 1] + risks[rung + 2]) / 2 if 0 < rung < risks.size - 2 else np.nan
    return float(inner - min((outer - inner) / 8, _DEEPEST_DIP) if inner < outer < np.inf else inner)


@compiled
def smooth_along(places: Floats, logs: Floats, part: float, values: Floats) -> None:
    """Average some values, in place, over a part of the bandwidths that have these logs.

    A narrow bandwidth anywhere between two places keeps them apart.
    """
    size = places.size
    kept, before, weights = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size + 1)
    for i in range(size):
        if i:
            kept[i] = np.exp(-(places[i] - places[i - 1]) / (part * np.exp(min(logs[i], logs[i - 1]))))
        before[i + 1] = kept[i] * before[i] + values[i]
        weights[i + 1] = kept[i] * weights[i] + 1
    after = weight = 0.0
    for i in range(size - 1, -1, -1):
        own = values[i]
        values[i] = (before[i + 1] + after) / (weights[i + 1] + weight)
        after, weight = kept[i] * (after + own), kept[i] * (weight + 1)


@compiled
def best_bandwidths(places: Floats, risks: Floats, widest: float, logs: Floats, leasts: Floats) -> None:
    """Write the best bandwidth and the least risk, given the risks by rung and place. All are logarithms.

    Rungs are averaged with weights that fall steeply as their risk rises, and neighbours with each other. So
    the choice changes smoothly along the axis, and from one event to the next.
    """
    for place in range(logs.size):
        least = np.inf
        for rung in range(risks.shape[0]):
            least = risks[rung, place] if risks[rung, place] < least else least
        leasts[place] = least
        total = weights = 0.0
        for step in range(2 * risks.shape[0] - 1):
            excess = _risk_at(risks[:, place], step) - least
            if excess < _TOLERATED:
                weight = (1 - excess / _TOLERATED) ** 6
                total += weight * step / 2
                weights += weight
        logs[place] = np.log(widest) - np.log(RUNG) * (total / weights if weights > 0 else 0.0)
    smooth_along(places, logs.copy(), _SMOOTHED, logs)
