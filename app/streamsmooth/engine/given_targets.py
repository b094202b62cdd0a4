"""The targets that `points` or a `grid` of spans names, in the order and on the scale that a table has."""

from dataclasses import dataclass

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.engine.domain import to_scale
from streamsmooth.jit.lanes import LANES
from streamsmooth.settings.estimator import Estimator


@dataclass(frozen=True)
class GivenTargets:
    """Targets that the user named."""

    positions: list[Floats]
    """By axis, as in a `Mesh`."""
    tiles: Floats
    """(tiles, axes, LANES): the coordinates, as a table has them."""
    box: Floats
    """(2, axes): the least and the greatest coordinate, which an axis that wraps does not have."""
    named: Floats
    """(axes, targets), as the user gave them."""
    order: Integers
    """Where each target, in the user's order, is stored."""


def given_targets(settings: Estimator) -> GivenTargets | None:
    """The targets of these settings, or None if they are automatic."""
    if settings.points is not None:
        named = np.array(settings.points).T
    elif isinstance(settings.grid, tuple):
        spans = [np.linspace(span.min, span.max, span.count) for span in settings.grid]
        named = np.reshape(np.meshgrid(*spans, indexing="ij"), (len(spans), -1))
    else:
        return None
    points = np.array(
        [to_scale(settings, field, along) for field, along in zip(settings.x, named, strict=True)]
    )
    if settings.points is None and not settings.period:  # wrapping would spoil the order of a grid
        positions = [to_scale(settings, field, span) for field, span in zip(settings.x, spans, strict=True)]
        stored = np.arange(points.shape[1])
    else:
        stored = np.argsort(points[-1], kind="stable")
        points = points[:, stored]
        positions = [*points[:-1, :1], points[-1]]
    padded = np.pad(points, ((0, 0), (0, -stored.size % LANES)), mode="edge")
    wraps = [field in settings.period for field in settings.x]
    box = np.where(wraps, [[-np.inf], [np.inf]], [points.min(axis=1), points.max(axis=1)])
    tiles = padded.reshape(len(padded), -1, LANES).transpose(1, 0, 2)
    return GivenTargets(positions, tiles, box, named, np.argsort(stored))
