"""Whether the data are known to stop between two targets that both have a value."""

import numpy as np

from streamsmooth.arrays import Flags, Floats
from streamsmooth.engine.curve import Curve

_SURELY = 2.5  # An effective count is up to about twice the observations within a bandwidth of its target.


def cannot_be_filled(curve: Curve, width: Floats, least_count: Floats) -> Flags:
    """Whether a stretch, in bandwidths, would take more rows than there are to be as dense as its ends."""
    return np.asarray(
        (curve.kind == "regression") & (width > 2) & (least_count * width / 2 > _SURELY * curve.count)
    )


def targets_are_values(curve: Curve) -> bool:
    """Whether the data are discrete and the targets account for about all of them, as given ones need not."""
    return "discrete" in curve.notes and bool(curve.effective_count.sum() > 0.8 * curve.count)


def between_values(positions: Floats) -> Flags:
    """For the steps between a discrete axis's values: whether each is far longer than the others.

    >>> between_values(np.array([1.0, 2, 3, 50])).tolist()
    [False, False, True]
    """
    steps = np.diff(positions)
    usual = np.sort(steps)[(steps.size - 1) // 2] if steps.size > 1 else 0
    return np.asarray(steps > 2.5 * usual)
