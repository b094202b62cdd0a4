"""A row's rank in a baseline, and the scores that the drift charts take from it.

A rank is an interval of shares: from the weight that is surely below the row to the weight that may be, the
row's own included. Each score is its function's mean over that interval. So a row like the earlier ones
scores 0 on average, whatever the law of the noise, however many values are tied and however few are known.
"""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.baseline.distribution_functions import RESIDUAL_CUTS, rank_among
from streamsmooth.core.baseline.layout import Head, Region, axes_of, head_of, region_of
from streamsmooth.core.baseline.planes import jittered_score, plane_at, spread_of
from streamsmooth.core.baseline.regions import FAR, RANGED, axis_left, find_region
from streamsmooth.core.state.rules import Rules
from streamsmooth.jit.decorators import borrowing

TAIL = 0.01
"""The share of the rows in each tail."""
# Each score has the variance 1 for ranks that are uniform.
_CENTRE_UNIT = np.sqrt(12)
_SPREAD_UNIT = np.sqrt(180)
_TAIL_UNIT = 1 / np.sqrt(TAIL * (1 - TAIL))
LARGEST_SCORES = np.array([_CENTRE_UNIT / 2, _SPREAD_UNIT / 6, _TAIL_UNIT, _TAIL_UNIT])
"""By aspect."""

_COMMON = 0.02  # of a region's weight: an atom with less may be an anomaly like any other value
_FLAT = 0.03  # of a region's weight: with no more beside its atom, each other value is an exception
_FEWEST_BESIDE = 3  # unless there are so many, and a plane has been found for them


class Reading(NamedTuple):
    """What a regression's baseline says of a row."""

    region: int
    score: float
    """The residual in spreads, less half a grain. A common atom has 0, and an exception to one infinity."""
    jittered: float
    """The same, as past scores take it: see `jittered_score`."""
    expected: float
    lowest: float
    highest: float
    """The two ends of its rank. They are NaN on new ground, or if no earlier rows lie on one side of x."""


@borrowing
def scores_of(lowest: float, highest: float) -> tuple[float, float, float, float]:
    """By aspect, the scores of a rank: Wilcoxon's, Mood's, and its share in each tail."""
    low = lowest - 0.5
    high = highest - 0.5
    per_share = 1 / (highest - lowest)
    return (
        _CENTRE_UNIT * (low + high) / 2,
        _SPREAD_UNIT * ((low * low + low * high + high * high) / 3 - 1 / 12),
        _TAIL_UNIT * (min(max(highest - (1 - TAIL), 0.0) * per_share, 1.0) - TAIL),
        _TAIL_UNIT * (min(max(TAIL - lowest, 0.0) * per_share, 1.0) - TAIL),
    )


@borrowing
def rank_on_axis(head: Head, axis: int, x: float) -> tuple[float, float]:
    """The rank of a coordinate in a density's baseline."""
    return rank_among(head["cuts"][axis], head["below"][axis], head["weight"], x)


@borrowing
def _rank_in_region(region: Region, y: float, score: float) -> tuple[float, float]:
    others = region["weight"] - region["atom_weight"]
    per_weight = 1 / (region["weight"] + 1)
    if y == region["atom"]:
        under = min(region["under_atom"], others)
        return under * per_weight, (under + region["atom_weight"] + 1) * per_weight
    lowest, highest = 0.0, 1.0
    if not np.isnan(score):
        lowest, highest = rank_among(RESIDUAL_CUTS, region["below"][:], region["ranked"], score)
    atoms = region["atom_weight"] if y > region["atom"] else 0.0
    return (atoms + lowest * (others + 1)) * per_weight, (atoms + highest * (others + 1)) * per_weight


@borrowing
def read_row(baseline: Floats, rules: Rules, row: Floats, row_number: int) -> Reading:
    """Judge and rank a row of a regression."""
    index = find_region(baseline, rules, row)
    region = region_of(baseline, rules, index)
    by_axis = axes_of(baseline, rules, index)
    inside = axis_left(by_axis, row, rules.axes, 0.0) < 0
    if region["weight"] < RANGED or not (inside or axis_left(by_axis, row, rules.axes, FAR) < 0):
        return Reading(index, np.nan, np.nan, np.nan, np.nan, np.nan)
    y = row[rules.axes]
    score = jittered = expected = np.nan
    if region["solved"]:
        expected = plane_at(region, by_axis, row, rules.axes)
        residual = y - expected
        sure = np.copysign(max(abs(residual) - region["grain"] / 2, 0.0), residual)
        score = sure / spread_of(region, int(residual > 0), expected)
        # The past residuals are moved to today's plane, whose error would otherwise count twice.
        jittered = jittered_score(region, residual + region["lag"] * region["scale"], expected, row_number)
    has_rank = inside and head_of(baseline)["learnt"] >= region["settled"]
    lowest, highest = _rank_in_region(region, y, jittered) if has_rank else (np.nan, np.nan)
    others = region["weight"] - region["atom_weight"]
    if y == region["atom"] and region["atom_weight"] > _COMMON * region["weight"]:
        return Reading(index, 0.0, 0.0, y, lowest, highest)
    if others <= _FLAT * region["weight"] and not (region["solved"] and others > _FEWEST_BESIDE):
        score = np.inf if y > region["atom"] else -np.inf
        return Reading(index, score, score, region["atom"], lowest, highest)
    if region["solved"]:
        jittered = jittered_score(region, y - expected, expected, row_number)
    return Reading(index, score, jittered, expected, lowest, highest)
