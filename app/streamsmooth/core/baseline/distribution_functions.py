"""Distribution functions that are kept as the weight at or below each of some fixed cuts."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.baseline.layout import CUTS
from streamsmooth.jit.decorators import borrowing

_POSITIVE_CUTS = np.array([0.02, 0.3, 0.6, 1, 1.4, 1.9, 2.5, 3.2, 4.2, 6, 10, 20])
RESIDUAL_CUTS = np.concatenate([-_POSITIVE_CUTS[::-1], _POSITIVE_CUTS])
"""In spreads. The middle two hold the rows that lie on the plane, and the outer ones suit heavy tails."""


@borrowing
def add_to_distribution(cuts: Floats, below: Floats, value: float) -> None:
    """Add a value to a distribution function."""
    for cut in range(CUTS):
        below[cut] += value <= cuts[cut]


@borrowing
def rank_among(cuts: Floats, below: Floats, total: float, value: float) -> tuple[float, float]:
    """A new value's rank: the share that is surely below it, and the share that may be, its own included."""
    passed = 0
    for cut in range(CUTS):  # all are compared at once, in vectors
        passed += cuts[cut] < value
    surely = min(float(below[np.uint64(passed - 1)]), total) if passed else 0.0
    possibly = min(float(below[np.uint64(passed)]), total) if passed < CUTS else total
    per_weight = 1 / (total + 1)
    return surely * per_weight, (possibly + 1) * per_weight


@borrowing
def value_above(cuts: Floats, below: Floats, weight: float) -> float:
    """The value that has so much weight below it, by a line between two cuts. It is within the outermost."""
    cut = 0
    while cut < CUTS - 1 and below[cut] < weight:
        cut += 1
    if cut == 0 or not below[cut - 1] < weight < below[cut]:
        return float(cuts[cut])
    return float(
        cuts[cut] - (cuts[cut] - cuts[cut - 1]) * (below[cut] - weight) / (below[cut] - below[cut - 1])
    )
