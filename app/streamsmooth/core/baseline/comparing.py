"""Sets rows beside a baseline, to describe a drift: their ranks, and its quantiles at their x."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.baseline.distribution_functions import RESIDUAL_CUTS, value_above
from streamsmooth.core.baseline.layout import Region, axes_of, head_of, is_regression, region_of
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


@compiled
def compare(baseline: Floats, rules: Rules, rows: Floats, axis: int, shares: Floats) -> tuple[Floats, Floats]:
    """By row: its rank's two ends and its four scores, NaN if it has none; and the quantiles at these shares.

    They are of y for a regression, and of this axis for a density, whose one row of quantiles serves all.
    """
    head = head_of(baseline)
    ranks = np.empty((rows.shape[0], 6))
    quantiles = np.empty((rows.shape[0] if is_regression(rules) else 1, shares.size))
    for i in range(rows.shape[0]):
        if is_regression(rules):
            reading = read_row(baseline, rules, rows[i], i)
            lowest, highest = reading.lowest, reading.highest
            region = region_of(baseline, rules, reading.region)
            height = plane_at(region, axes_of(baseline, rules, reading.region), rows[i], rules.axes)
            for k in range(shares.size):
                quantiles[i, k] = _quantile_in_region(region, height, shares[k])
        else:
            lowest, highest = rank_on_axis(head, axis, rows[i, axis])
        ranks[i, 0] = lowest
        ranks[i, 1] = highest
        for aspect, score in enumerate(scores_of(lowest, highest)):
            ranks[i, 2 + aspect] = score
    if not is_regression(rules):
        for k in range(shares.size):
            quantiles[0, k] = value_above(head["cuts"][axis], head["below"][axis], shares[k] * head["weight"])
    return ranks, quantiles
