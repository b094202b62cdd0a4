"""What follows from an estimator's settings, and is the same for all its streams."""

import math
from dataclasses import dataclass

import numpy as np

from streamsmooth.core import kernels
from streamsmooth.core.arrays import Floats, Integers
from streamsmooth.core.basis import Basis, basis_for
from streamsmooth.core.state import Layout, layout_for
from streamsmooth.errors import SettingsError
from streamsmooth.settings.estimator import Estimator
from streamsmooth.settings.smoothing import MOST_TARGETS, Schedule

MOST_STREAM_BYTES = 64_000_000
_TARGETS_AN_AXIS = (128, 32, 10, 6)
_REGRESSION_ANCHORS = (200, 40, 13, 7)
_DENSITY_ANCHORS = (400, 64, 16, 8)


@dataclass(frozen=True)
class GivenTargets:
    """Targets that the user named."""

    positions: list[Floats]
    """By axis, as in a `Mesh`."""
    coordinates: Floats
    """(axes, targets), in the order in which they are stored."""
    order: Integers
    """Where each target, in the user's order, is stored."""


@dataclass(frozen=True)
class Design:
    """An estimator's settings, with the layout of its streams."""

    settings: Estimator
    basis: Basis
    layout: Layout
    targets: GivenTargets | None
    most_targets: int
    schedule: Schedule | None
    warmup: int
    """The count, in whole windows, at which a stream settles."""


def _given_targets(settings: Estimator) -> GivenTargets | None:
    if settings.points is not None:
        points = np.array(settings.points).T
        stored = np.argsort(points[-1], kind="stable")
        coordinates = points[:, stored]
        return GivenTargets([*coordinates[:-1, :1], coordinates[-1]], coordinates, np.argsort(stored))
    if isinstance(settings.grid, tuple):
        positions = [np.linspace(span.min, span.max, span.count) for span in settings.grid]
        coordinates = np.reshape(np.meshgrid(*positions, indexing="ij"), (len(positions), -1))
        return GivenTargets(positions, coordinates, np.arange(coordinates.shape[1]))
    return None


def _room(settings: Estimator) -> tuple[int, int]:
    """The most positions on an axis, and the most targets."""
    if settings.points is not None:
        return len(settings.points), len(settings.points)
    if isinstance(settings.grid, tuple):
        counts = [span.count for span in settings.grid]
    else:
        counts = [settings.grid or _TARGETS_AN_AXIS[len(settings.x) - 1]] * len(settings.x)
    return max(counts), math.prod(counts)


def design_for(name: str, settings: Estimator) -> Design:
    """Lay out an estimator, or raise a `SettingsError` if one of its streams would be too large."""
    axes, regression = len(settings.x), settings.y is not None
    schedule = settings.bandwidth if isinstance(settings.bandwidth, Schedule) else None
    given = schedule is not None and (settings.points is not None or isinstance(settings.grid, tuple))
    anchors = 0 if given else (_REGRESSION_ANCHORS if regression else _DENSITY_ANCHORS)[axes - 1]
    positions, targets = _room(settings)
    if targets > MOST_TARGETS:
        raise SettingsError(
            f"{name}: grid: must have at most {MOST_TARGETS:,} targets in all, got {targets:,}"
        )
    basis = basis_for(axes, settings.degree if regression else None, kernels.NAMES.index(settings.kernel))
    weighting = settings.weighting.ell, settings.weighting.nu
    layout = layout_for(
        basis, settings.window, weighting, (positions, targets, anchors), settings.tolerance or 0.0
    )
    if 8 * layout.size > MOST_STREAM_BYTES:
        raise SettingsError(
            f"{name}: a stream must fit in {MOST_STREAM_BYTES / 1e6:.0f} MB, but degree {settings.degree} at "
            f"{targets:,} targets takes {8 * layout.size / 1e6:,.0f} MB: lower one or the other"
        )
    warmup = settings.window * (1 if given else math.ceil(settings.warmup / settings.window))
    return Design(settings, basis, layout, _given_targets(settings), targets, schedule, warmup)
