"""How much less the sketch's rows are worth than independent ones, for a quantile.

When a segment ends, the weight that it had below each rank cut is set against the long-run share, in each
region of x. Independent rows would differ from it as a binomial does. The ratio is a design effect.
"""

import numpy as np

from streamsmooth.core.distribution.sketch import LATEST, RANK_CUTS, REGIONS, Totals, effective_rows
from streamsmooth.jit.decorators import compiled

_FEWEST_ROWS = 400  # until then, slices have too few centroids for ranks to mean anything
_SEGMENTS_BEHIND = 10  # a segment is this many times shorter than the stream before it


@compiled
def end_rank_segment(totals: Totals) -> None:
    """Add the unfinished segment's ranks to the variances, and start the next."""
    segment, before = totals["open_ranks"], totals["closed_ranks"]
    classes = RANK_CUTS.size + 1
    weights = np.zeros((REGIONS, 2))
    whole = 0.0
    for region in range(REGIONS):
        for rank in range(classes):
            weights[region, 0] += segment[region, rank]
            weights[region, 1] += segment[region, rank] + before[region, rank]
        whole += weights[region, 0]
    for region in range(REGIONS):
        own, overall = weights[region, 0], weights[region, 1]
        own_below = overall_below = 0.0
        for cut in range(RANK_CUTS.size):
            own_below += segment[region, cut]
            overall_below += segment[region, cut] + before[region, cut]
            if 0 < own < overall:
                share = overall_below / overall
                excess = own_below - share * own
                totals["observed_variance"][cut] += excess * excess * whole / totals["open_squares"]
                totals["independent_variance"][cut] += share * (1 - share) * own * (1 - own / overall)
        for rank in range(classes):
            before[region, rank] += segment[region, rank] * (totals["count"] >= _FEWEST_ROWS)
            segment[region, rank] = 0.0
    totals["open_squares"] = 0.0
    totals["segment_end"] = totals["count"] + max(LATEST, int(effective_rows(totals) / _SEGMENTS_BEHIND))


def design_effect(totals: Totals, probability: float) -> float:
    """The variance of the share of rows below a quantile, over that of independent rows. It is at least 1."""
    known = totals["independent_variance"] > 0
    if not known.any():
        return 1.0
    passed = totals["closed_ranks"].sum(axis=0).cumsum()
    ratios = totals["observed_variance"][known] / totals["independent_variance"][known]
    return max(1.0, float(np.interp(probability, passed[:-1][known] / passed[-1], ratios)))
