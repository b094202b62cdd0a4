"""Data that a bandwidth for each target does not suit. The recursion's one bandwidth then stands."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.jit.decorators import compiled, inlined

_HEAP_SHARE = 0.02  # of the rows: so many on one value are no smooth bump, and beyond a gap are no tail
_HEAP_EXCESS = 4  # times the rows of each neighbouring value
_LONG_GAP = 20  # times the step on its nearer side
_FEWEST_IN_CLUSTER = 12  # values, which a cubic needs to stay within the cluster
_MOST_EMPTY = 0.5  # of the range may lie in gaps
_MODE = 0.01  # of the highest value, by which a peak must stand out
_MASS = 0.03  # by which two estimates' integrals over the targets may differ
_FEWEST_TARGETS = 16  # for those to show modes and mass


@inlined
def has_heap(profile: Profile) -> bool:
    """Whether one value of x has far more rows than its neighbours."""
    counts = profile.counts
    heap = False
    for i in range(counts.size):
        beside = max(counts[i - 1] if i else 0.0, counts[i + 1] if i + 1 < counts.size else 0.0)
        heap |= counts[i] > max(_HEAP_SHARE * profile.total, _HEAP_EXCESS * beside)
    return heap


@inlined
def is_clustered(profile: Profile) -> bool:
    """Whether x is mostly gaps, or a gap cuts off a few values that have many rows."""
    x = profile.positions
    passed = empty = 0.0
    start = 0
    for i in range(x.size - 1):
        passed += profile.counts[i]
        step = min(x[i] - x[i - 1] if i else np.inf, x[i + 2] - x[i + 1] if i + 2 < x.size else np.inf)
        inner = _HEAP_SHARE < passed / profile.total < 1 - _HEAP_SHARE
        if inner and x[i + 1] - x[i] > _LONG_GAP * max(step, profile.gap):
            if min(i + 1 - start, x.size - 1 - i) < _FEWEST_IN_CLUSTER:
                return True
            empty += x[i + 1] - x[i]
            start = i + 1
    return empty > _MOST_EMPTY * profile.range


@inlined
def _modes_and_mass(targets: Floats, values: Floats) -> tuple[int, float]:
    highest = mass = 0.0
    for i in range(targets.size):
        highest = max(highest, values[i])
        mass += (targets[i] - targets[max(i - 1, 0)]) * (values[i] + values[max(i - 1, 0)]) / 2
    modes = 0
    turn = 0.0
    rising = False
    for i in range(targets.size):
        if (values[i] > turn) == rising:
            turn = values[i]
        elif abs(values[i] - turn) > _MODE * highest:
            rising = not rising
            modes += rising
            turn = values[i]
    return modes, mass


@compiled
def is_borne_out(targets: Floats, adaptive: Floats, recursive: Floats) -> bool:
    """Whether a density has the mass of the recursion's on the same targets, and no more modes.

    It has not when x is partly rounded, or has a pole or a spike that falls between the targets.
    """
    modes, mass = _modes_and_mass(targets, adaptive)
    most_modes, true_mass = _modes_and_mass(targets, recursive)
    return targets.size < _FEWEST_TARGETS or (modes <= most_modes and abs(mass - true_mass) < _MASS)
