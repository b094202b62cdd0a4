"""Chooses a regression's bandwidth and degree at each cell, by the least risk were the pilot true."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.adaptive.cells import cells_within
from streamsmooth.core.adaptive.ladder import MOST_RUNGS, RUNG, average_nearby, best_bandwidths
from streamsmooth.core.adaptive.polynomials import VALUE, WORK_ROWS, add_terms, applied, start_fit
from streamsmooth.jit.decorators import borrowing, compiled, inlined
from streamsmooth.jit.indices import index_from
from streamsmooth.jit.lanes import LANES

LINE, CUBIC = range(2)
TERMS_A_STEP = 2
"""A line has so many terms, and a cubic so many more."""
FEWEST_CELLS = 6
"""Within a bandwidth: as many as the quintic has terms, which corrects the cubic's bias."""
_PROBES_A_BANDWIDTH = 3  # where the risk is worked out
_BIAS_REACH = 0.8  # bandwidths over which the squared bias is averaged, lest an inflection pass for flatness
_BIAS_WEIGHT = 0.65  # the pilot's own noise looks like bias. This gave the least error in simulation
_BEYOND_NOISE = 8  # times the variance
_WIDER_FOR_SLOPES = 0.5  # rungs, at most: the pilot's slope is too noisy to rule out a wider bandwidth itself
_NEGLIGIBLE = 0.15  # of the variance: once the bias is less everywhere, no narrower bandwidth gains
_X, _FIT, _FIT_SLOPE, _VARIANCE, _SLOPE_VARIANCE, _BIAS, _SLOPE_BIAS, _AVERAGED = range(8)
"""What is known at each probe. A bias is squared, and is the mean over the cells that are nearest to it."""

_LINE_HANDICAP = 0.15  # in the log of the risk: the pilot is smoother than the truth, which flatters a line
_SURE_ODDS = 100  # beyond which the line is left out, and need not be fitted
_DECISIVE = 0.2  # a difference in the log of the risk that gives the better degree e times the other's share


class Choice(NamedTuple):
    """By term, which is the value or the slope, and last by cell."""

    logs: Floats
    """(terms, 2, cells): those of the bandwidths of the LINE and of the CUBIC."""
    line_share: Floats
    """In the blend of the two fits."""


Known = tuple[Floats, Floats, Floats, Floats]
"""By cell, and `padded`: x, the weight, the pilot and the variance."""


@borrowing
def _fit_pilot(known: Known, cell: int, h: float, work: Floats, probes: Floats, probe: int) -> None:
    """Make a cell a probe, with each degree's fit to the pilot there, or NaN with too few cells in reach."""
    x, weight, pilot, variance = known
    first, size = cells_within(x[:-LANES], x[cell], h)
    recurrence = start_fit(work, x[first:], weight[first:], size, x[cell], h)
    for degree in (LINE, CUBIC):
        recurrence = add_terms(work, size, h, TERMS_A_STEP, recurrence)
        probes[degree, _X, probe] = x[cell]
        for term in range(2):
            fit, probes[degree, _VARIANCE + term, probe] = applied(
                work[VALUE + term], size, pilot[first:], pilot[cell], variance[first:]
            )
            probes[degree, _FIT + term, probe] = (
                fit + pilot[cell] * (1 - term) if size >= FEWEST_CELLS else np.nan
            )


@borrowing
def _measure_biases(x: Floats, pilot: Floats, slopes: Floats, probes: Floats, cells: Integers) -> None:
    """Write the probes' biases. Between them the fit is Hermite's cubic, so no feature is missed."""
    for probe in range(cells.size):
        start = (cells[max(probe - 1, 0)] + cells[probe] + 1) // 2
        stop = max((cells[probe] + cells[min(probe + 1, cells.size - 1)] + 1) // 2, cells[probe] + 1)
        bias = slope_bias = 0.0
        for cell in range(start, stop):
            left = probe - (cell < cells[probe])
            fit, slope = probes[_FIT, left], probes[_FIT_SLOPE, left]
            if cell != cells[left]:
                width = probes[_X, left + 1] - probes[_X, left]
                share = (x[cell] - probes[_X, left]) / width
                rise = probes[_FIT, left + 1] - fit
                first, last = slope * width - rise, probes[_FIT_SLOPE, left + 1] * width - rise
                fit += share * (rise + (1 - share) * ((1 - share) * first - share * last))
                slope = (
                    rise + (1 - share) * (1 - 3 * share) * first + share * (3 * share - 2) * last
                ) / width
            bias += (fit - pilot[cell]) ** 2
            slope_bias += (slope - slopes[cell]) ** 2
        probes[_BIAS, probe] = bias / (stop - start)
        probes[_SLOPE_BIAS, probe] = slope_bias / (stop - start)


@borrowing
def _write_risks(x: Floats, probes: Floats, cells: Integers, h: float, term: int, risks: Floats) -> bool:
    """Write the log of a term's risk at every cell, and say whether a narrower bandwidth may gain."""
    average_nearby(probes[_X][: cells.size], probes[_BIAS + term], _BIAS_REACH * h, probes[_AVERAGED])
    biased = False
    for probe in range(cells.size):
        bias = _BIAS_WEIGHT * probes[_AVERAGED, probe]
        if (
            not term
        ):  # a bias that no noise explains counts where it is: a wide average would hide a narrow bump
            bias = max(bias, probes[_BIAS, probe] - _BEYOND_NOISE * probes[_VARIANCE, probe])
        biased |= bias > _NEGLIGIBLE * probes[_VARIANCE + term, probe]
        risks[cells[probe]] = np.log(bias + probes[_VARIANCE + term, probe])
        for cell in range(cells[max(probe - 1, 0)] + 1, cells[probe]):
            share = (x[cell] - probes[_X, probe - 1]) / (probes[_X, probe] - probes[_X, probe - 1])
            risks[cell] = (1 - share) * risks[cells[probe - 1]] + share * risks[cells[probe]]
    return biased


@inlined
def _slopes(x: Floats, y: Floats) -> Floats:
    """At each position, the slope of the parabola through it and its neighbours."""
    slopes = np.empty(x.size)
    for i in range(x.size):
        j = min(max(i, 1), x.size - 2)
        left, right = (y[j] - y[j - 1]) / (x[j] - x[j - 1]), (y[j + 1] - y[j]) / (x[j + 1] - x[j])
        slopes[i] = left + (right - left) * ((2 * x[i] - x[j - 1] - x[j]) / (x[j + 1] - x[j - 1]))
    return slopes


@compiled
def choose(known: Known, widest: float) -> Choice:
    """The bandwidths and degrees for some cells, from the `widest` down."""
    x, pilot = known[0][:-LANES], known[2]
    slopes = _slopes(x, pilot)
    work = np.empty((WORK_ROWS, x.size + LANES))
    risks = np.empty((2, 2, MOST_RUNGS, x.size))
    probes, cells = np.empty((2, _AVERAGED + 1, x.size)), np.empty(x.size, np.int64)
    rungs = 0
    biased = True
    while biased and rungs < MOST_RUNGS:
        h = widest / RUNG**rungs
        count = 0
        for cell in range(x.size):
            # The variance rises steeply towards an end, so the probes are closer there.
            from_end = min(x[cell] - x[0], x[-1] - x[cell])
            step = min(h, x[-1] - x[0], max(4 * from_end, h / 4)) / _PROBES_A_BANDWIDTH
            if cell == 0 or cell == x.size - 1 or x[cell + 1] - x[cells[count - 1]] > step:
                cells[count] = cell
                _fit_pilot(known, cell, h, work, probes, count)
                count += 1
        biased = False
        for degree in (LINE, CUBIC):
            _measure_biases(x, pilot, slopes, probes[degree], cells[:count])
            for term in range(2):
                worth = _write_risks(x, probes[degree], cells[:count], h, term, risks[term, degree, rungs])
                biased |= worth and degree == CUBIC
        rungs += 1
    choice = Choice(np.empty((2, 2, x.size)), np.empty((2, x.size)))
    least = np.empty((2, x.size))
    for term in range(2):
        for degree in (LINE, CUBIC):
            for cell in range(x.size * term):
                widest_rung = (np.log(widest) - choice.logs[0, degree, cell]) / np.log(
                    RUNG
                ) - _WIDER_FOR_SLOPES
                for rung in range(index_from(widest_rung, rungs)):
                    risks[term, degree, rung, cell] = np.nan
            best_bandwidths(risks[term, degree][:rungs], widest, choice.logs[term, degree], least[degree])
        for cell in range(x.size):
            odds = np.exp((least[LINE, cell] - least[CUBIC, cell] + _LINE_HANDICAP) / _DECISIVE)
            choice.line_share[term, cell] = 1 / (1 + odds) if odds < _SURE_ODDS else 0.0
    return choice
