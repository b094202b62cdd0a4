"""Sets rows beside a baseline, to describe a drift: their ranks, and its quantiles at their x."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.baseline.distribution_functions import RESIDUAL_CUTS, value_above
from streamsmooth.core.baseline.layout import Region, axes_of, head_of, region_of
from streamsmooth.core.baseline.planes import has_plane, plane_at, spread_of
from streamsmooth.core.baseline.ranks import rank_on_axis, read_row, scores_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.jit.decorators import borrowing, compiled


@borrowing
def _quantile_in_region(region: Region, height: float, share: float) -> float:
    weight = share * region["weight"]
    if region["atom_weight"] and weight > region["under_atom"]:
        weight -= region["atom_weight"]
        if weight <= region["under_atom"]:
            return float(region["atom"])
    if not has_plane(region):
        return float(region["seeds"][region["seeded"] // 2] if region["seeded"] else region["atom"])
    others = region["weight"] - region["atom_weight"]
    score = value_above(RESIDUAL_CUTS, region["below"][:], weight / others * region["ranked"])
    if not region["ranked"]:
        return height
    value = height + score * spread_of(region, int(score > 0), height) - region["lag"] * region["scale"]
    if not region["grain"]:
        return float(value)
    steps = np.rint((value - region["previous"]) / region["grain"])
    return float(region["previous"] + steps * region["grain"])


@borrowing
def _write_rank(ranks: Floats, rank: tuple[float, float]) -> None:
    ranks[0], ranks[1] = rank
    for aspect, score in enumerate(scores_of(*rank)):
        ranks[2 + aspect] = score


@compiled
def compare_regression(baseline: Floats, rules: Rules, rows: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """By row: its rank's two ends and its four scores, NaN if it has none; and y's quantiles at its x."""
    ranks = np.empty((rows.shape[0], 6))
    quantiles = np.empty((rows.shape[0], shares.size))
    for i in range(rows.shape[0]):
        reading = read_row(baseline, rules, rows[i], i)
        _write_rank(ranks[i], (reading.lowest, reading.highest))
        region = region_of(baseline, rules, reading.region)
        height = plane_at(region, axes_of(baseline, rules, reading.region), rows[i], rules.axes)
        for k in range(shares.size):
            quantiles[i, k] = _quantile_in_region(region, height, shares[k])
    return ranks, quantiles


@compiled
def compare_density(baseline: Floats, rows: Floats, axis: int) -> Floats:
    """By row, its rank's two ends on one axis, and its four scores."""
    ranks = np.empty((rows.shape[0], 6))
    for i in range(rows.shape[0]):
        _write_rank(ranks[i], rank_on_axis(head_of(baseline), axis, rows[i, axis]))
    return ranks
