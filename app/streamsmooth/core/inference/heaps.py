"""Intervals for a y that heaps up on one value: failures, counts, or the power of a turbine at rest.

The segments' variance comes from what has varied near a target, so it is too small where little has. Such a
y has a variance that grows with the mean's distance from the heap. These are score intervals, which take the
variance at each limit and not at the estimate. All is in the units of the sums.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.core.inference.bands import LOWER, STDERR, UPPER, VALUE
from streamsmooth.core.state.header import Header
from streamsmooth.core.sums.extremes import (
    AT_LEAST,
    AT_MOST,
    FEWEST_REPEATS,
    LEAST,
    MOST,
    NEWER,
    OLDER,
    ROWS,
    TOTAL,
    combined,
)
from streamsmooth.jit.decorators import inlined

_HEAP_SHARE = 0.05  # of all observations: more than the extremes of rounded noise have
_ROUNDING = 1e-9  # of the range of y
_PRIOR_EVENTS = 3  # a target's own variance outweighs the stream's once it has seen more departures
_MANY_EVENTS = 8  # departures from a heap, beyond which a target's own variance soon stands alone
_CONTINUITY = 0.5  # events: without it a single one would rule out a rate that often gives one


class Heaps(NamedTuple):
    """The range of a stream's y, and the heaps at its ends."""

    least: float
    most: float
    two_valued: bool
    jumps: dict[float, float]
    """For each end that has a heap, how far from it the other observations lie on average, with the sign."""

    @property
    def limits(self) -> tuple[float, float]:
        """What no mean of y can pass. An end without a heap is no limit, as the next row may pass it."""
        floor = self.least if self.two_valued or self.least in self.jumps else -math.inf
        return floor, self.most if self.two_valued or self.most in self.jumps else math.inf


@inlined
def may_have_heaps(header: Header) -> bool:
    """A quick test that rules most streams out."""
    records = header["y_extremes"]
    at_least = records[NEWER, AT_LEAST] + records[OLDER, AT_LEAST]
    at_most = records[NEWER, AT_MOST] + records[OLDER, AT_MOST]
    return bool(max(at_least, at_most) >= _HEAP_SHARE * (records[NEWER, ROWS] + records[OLDER, ROWS]))


def heaps_of(header: Header, means: Floats, logarithmic: bool) -> Heaps:
    """A stream's heaps. `means` has the mean of y around each target, or NaN.

    The means speak for the observations that the extremes lack, as in a stream that release 0.1.0 stored.
    A y that has been nothing but 0 or 1 is taken for a proportion, though it may not have had both.
    """
    record = combined(header["y_extremes"]).tolist()
    least = record[LEAST]
    most = record[MOST]
    rows = record[ROWS]
    centre = float(header["y_centre"])
    two_valued = record[AT_LEAST] + record[AT_MOST] >= rows
    if two_valued and not logarithmic and {least + centre, most + centre} <= {0, 1}:
        least = -centre
        most = 1 - centre
    elif rows < FEWEST_REPEATS or least == most:
        two_valued = False
    slack = _ROUNDING * max(most - least, abs(least))
    lowest = float(np.fmin.reduce(means, initial=least + slack))
    highest = float(np.fmax.reduce(means, initial=most - slack))
    if lowest < least - slack or highest > most + slack:
        return Heaps(min(lowest, least), max(highest, most), False, {})
    jumps = {
        end: (record[TOTAL] - end * rows) / (rows - repeats)
        for end, repeats in ((record[LEAST], record[AT_LEAST]), (record[MOST], record[AT_MOST]))
        if max(FEWEST_REPEATS, _HEAP_SHARE * rows) <= repeats < rows
    }
    return Heaps(least, most, two_valued, jumps)


class Evidence(NamedTuple):
    """What the intervals at the targets rest on."""

    bands: Floats
    """(4, terms, targets), which are amended in place."""
    means: Floats
    """The weighted mean of y around each target."""
    variances: Floats
    """(terms, targets): the corrected fit's variances for independent observations of variance 1."""
    quantiles: Floats
    """Student's, for each target's segments."""
    level: float

    @property
    def normal_quantile(self) -> float:
        return NormalDist().inv_cdf((1 + self.level) / 2)

    @property
    def centres(self) -> Floats:
        """The corrected fit's value at each target."""
        return np.asarray((self.bands[LOWER, 0] + self.bands[UPPER, 0]) / 2)


def _wilson(share: Floats, reach: Floats, side: int) -> Floats:
    """One of Wilson's limits for a proportion, with `reach` for z² / n."""
    share = share.clip(0, 1)
    half = np.sqrt(reach * share * (1 - share) + reach * reach / 4)
    return np.asarray(((share + reach / 2 + side * half) / (1 + reach)).clip(0, 1))


def _raise_errors(evidence: Evidence, variance: Floats) -> None:
    """Give each standard error, and each derivative's interval, at least what y of this variance would."""
    bands = evidence.bands
    least = np.sqrt(variance * evidence.variances)
    lacking = np.fmax(evidence.normal_quantile * least - (bands[UPPER] - bands[LOWER]) / 2, 0)
    bands[LOWER, 1:] -= lacking[1:]
    bands[UPPER, 1:] += lacking[1:]
    bands[STDERR] = np.where(least > bands[STDERR], least, bands[STDERR])


def _design_effects(evidence: Evidence, events: Floats, observed: Floats) -> Floats:
    """By how much dependence multiplies each target's variance, and never by less than 1.

    `events` and `observed` are the binomial variance and the segments', on the scale of a count. A target
    with few events takes the ratio of the whole curve.
    """
    known = np.isfinite(observed + events)
    pooled = (observed[known].sum() + _PRIOR_EVENTS) / (events[known].sum() + _PRIOR_EVENTS)
    ratio = (observed + _PRIOR_EVENTS * pooled) / (events + _PRIOR_EVENTS)
    # The binomial variance is known, so Student's t comes in only as the ratio rises above it.
    doubt = (evidence.quantiles / evidence.normal_quantile) ** 2
    return np.asarray(np.maximum(1, np.minimum(ratio * doubt, 1 + (ratio - 1) * ratio * doubt)))


def bound_two_values(evidence: Evidence, heaps: Heaps) -> None:
    """Wilson's intervals, on as many independent observations as each fit is worth."""
    bands = evidence.bands
    span = heaps.most - heaps.least
    variance = evidence.variances[0]
    share = ((evidence.centres - heaps.least) / span).clip(0, 1)
    mean = ((evidence.means - heaps.least) / span).clip(0, 1)
    observed = (bands[STDERR, 0] / (span * variance)) ** 2
    effect = _design_effects(evidence, mean * (1 - mean) / variance, observed)
    step = effect * variance  # what one independent event adds to the share
    reach = evidence.normal_quantile**2 * step
    correction = _CONTINUITY * step * (1 - 2 * share)
    lower = _wilson(share - correction.clip(min=0), reach, -1)
    upper = _wilson(share - correction.clip(max=0), reach, 1)
    middle = (share + reach / 2) / (1 + reach)
    _raise_errors(evidence, effect * middle * (1 - middle) * span**2)
    bands[LOWER, 0] = heaps.least + span * lower
    bands[UPPER, 0] = heaps.least + span * upper


def widen_beside_heaps(evidence: Evidence, heaps: Heaps) -> None:
    """Allow for departures from a heap that a target has not yet seen, as for a Poisson count of jumps."""
    bands = evidence.bands
    variance = evidence.variances[0]
    centres = evidence.centres
    observed = (bands[STDERR, 0] / variance) ** 2
    for end, jump in heaps.jumps.items():
        side = math.copysign(1, jump)
        distance = (side * (centres - end)).clip(min=0)
        events = np.maximum(distance, side * (evidence.means - end)) / (abs(jump) * variance)
        prior = _PRIOR_EVENTS / (1 + (events / _MANY_EVENTS) ** 2)
        dispersion = (observed + prior * jump**2) / ((events + prior) * abs(jump))  # variance over distance
        reach = evidence.normal_quantile**2 * dispersion * variance
        limit = end + side * (distance + reach / 2 + np.sqrt(reach * distance + reach * reach / 4))
        _raise_errors(evidence, dispersion * (distance + reach / 2))
        away, towards = (np.maximum, np.minimum) if jump > 0 else (np.minimum, np.maximum)
        far, near = (UPPER, LOWER) if jump > 0 else (LOWER, UPPER)
        bands[far, 0] = away(bands[far, 0], limit)
        bands[near, 0] = away(towards(bands[near, 0], end + side * distance), end)


def widen_constant_stretches(evidence: Evidence, heaps: Heaps, constant: Flags) -> None:
    """Where y has not varied at all, allow for a share of unseen observations anywhere in its range.

    A y that has never varied anywhere has no range, and so no interval.
    """
    bands = evidence.bands
    span = heaps.most - heaps.least
    constant = constant & (bands[UPPER, 0] - bands[LOWER, 0] <= _ROUNDING * max(span, abs(heaps.least)))
    if not span:
        bands[LOWER:, :, constant] = np.nan
        return
    reach = evidence.normal_quantile**2 * evidence.variances[0]
    unseen = np.where(constant, reach / (1 + reach), 0)
    value = bands[VALUE, 0]
    furthest = np.maximum(heaps.most - value, value - heaps.least)
    _raise_errors(evidence, unseen / 2 * furthest**2)
    bands[LOWER, 0, constant] = (value - unseen * (value - heaps.least))[constant]
    bands[UPPER, 0, constant] = (value + unseen * (heaps.most - value))[constant]
