"""Gaps in the data that an automatic grid steps over.

Such a grid has no targets in the middle of a gap, which shows only by the null targets on either side. A
bandwidth for each target may reach those, and whoever joins the targets would then bridge the gap.
"""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.summary.profiles import profiles_of
from streamsmooth.core.sums.boundaries import period_of
from streamsmooth.core.targets.support import near_data
from streamsmooth.engine.stream import Stream

_INSIDE = 0.5  # of the recursion's bandwidth: a target that is further from all rows is in the gap


def targets_in_gaps(stream: Stream, targets: Floats) -> Integers:
    """Which of one axis's rising targets are in a gap, at an end of a step across it."""
    profile = profiles_of(stream.state, stream.rules)[0]
    period = period_of(stream.basis.boundaries, 0)
    around = np.append(targets, targets[0] + period) if period else targets
    steps = np.flatnonzero(~near_data(profile, (around[:-1] + around[1:]) / 2, period))
    ends = np.concatenate([steps, (steps + 1) % targets.size])
    distances = abs(targets[ends, None] - profile.positions)
    if period:
        distances = np.minimum(distances % period, -distances % period)
    return np.asarray(ends[distances.min(axis=1) > _INSIDE * stream.by_axis("bandwidth")[0]])
