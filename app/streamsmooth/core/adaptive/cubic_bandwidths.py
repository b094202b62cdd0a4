"""Chooses a regression's bandwidths and its blend of line and cubic, along its axis, by their risks."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.adaptive.cubic_risks import CUBIC, LINE, Known, risks_at
from streamsmooth.core.adaptive.ladder import RUNG, best_bandwidths, smooth_along
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.indices import index_from
from streamsmooth.jit.lanes import LANES

_CELLS_A_PLACE = 2  # a bandwidth spans at least six
_WIDER_FOR_SLOPES = 3  # rungs, at most: far wider than the value's, a slope would pass over a narrow feature
_LINE_HANDICAP = 0.15  # in the log of the risk: the pilot is smoother than the truth, which flatters a line
_DECISIVE = 0.2  # a difference in the log of the risk that gives the better degree e times the other's share
_SMOOTHED_SHARES = 0.03  # bandwidths. More would carry the cubic to the ends, where it is far less sure
_LEAST_SHARE = 0.02  # is taken off the line's, so that where it is far the worse it need not be fitted


class Choice(NamedTuple):
    """At some places along the axis: first by term, which is the value or the slope, and last by place."""

    places: Floats
    logs: Floats
    """(terms, 2, places): those of the bandwidths of the LINE and of the CUBIC."""
    line_share: Floats
    """In the blend of the two fits."""


@compiled
def choose(known: Known, widest: float) -> Choice:
    """The bandwidths and degrees for some cells, from the `widest` down."""
    cells = known[0].size - LANES
    count = cells // _CELLS_A_PLACE
    choice = Choice(np.empty(count), np.empty((2, 2, count)), np.empty((2, count)))
    for place in range(count):
        choice.places[place] = known[0][place * (cells - 1) // (count - 1)]
    risks, rungs = risks_at(choice.places, known, widest)
    least = np.empty((2, count))
    for term in range(2):
        for degree in (LINE, CUBIC):
            for place in range(count * term):
                of_value = (np.log(widest) - choice.logs[0, degree, place]) / np.log(RUNG)
                for rung in range(index_from(of_value - _WIDER_FOR_SLOPES, rungs)):
                    risks[term, degree, rung, place] = np.nan
            logs = choice.logs[term, degree]
            best_bandwidths(choice.places, risks[term, degree][:rungs], widest, logs, least[degree])
        shares = choice.line_share[term]
        for place in range(count):
            odds = np.exp((least[LINE, place] - least[CUBIC, place] + _LINE_HANDICAP) / _DECISIVE)
            shares[place] = 1 / (1 + odds) if odds < np.inf else 0.0
        smooth_along(choice.places, choice.logs[term, CUBIC], _SMOOTHED_SHARES, shares)
        for place in range(count):
            shares[place] = max(shares[place] - _LEAST_SHARE, 0.0)
    return choice
