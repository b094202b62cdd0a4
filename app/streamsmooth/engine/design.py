"""What follows from an estimator's settings, and is the same for all its streams."""

import math
from dataclasses import dataclass

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.alerts.monitor import Watching
from streamsmooth.core.bandwidth.policy import Policy, policy_for
from streamsmooth.core.state.layout import Layout, Rules, layout_for
from streamsmooth.core.sums import kernels
from streamsmooth.core.sums.basis import Basis, basis_for
from streamsmooth.core.sums.boundaries import LEAST, MOST, PERIOD, wall
from streamsmooth.engine.domain import from_scale, scaled_bounds, to_scale
from streamsmooth.errors import SettingsError
from streamsmooth.jit.lanes import LANES
from streamsmooth.settings.estimator import Estimator
from streamsmooth.settings.smoothing import MOST_TARGETS, Schedule
from streamsmooth.settings.units import seconds

MOST_STREAM_BYTES = 64_000_000
_TARGETS_AN_AXIS = (128, 32, 10, 6)
_REGRESSION_ANCHORS = (200, 40, 13, 7)
_DENSITY_ANCHORS = (400, 64, 16, 8)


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


@dataclass(frozen=True)
class Design:
    """An estimator's settings, with the layout of its streams."""

    settings: Estimator
    basis: Basis
    policy: Policy
    layout: Layout
    logs: Flags
    """By axis, whether it is smoothed on the log scale."""
    terms: list[str]
    """The names of the reported terms: nothing for the value, then each derivative's."""
    automatic: bool
    """Whether the bandwidth or the targets are."""
    targets: GivenTargets | None
    most_targets: int
    schedule: Schedule | None
    warmup: int
    """The count, in whole windows, at which a stream settles."""


def _given_targets(settings: Estimator) -> GivenTargets | None:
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


def named_targets(design: Design, stored: Floats) -> tuple[dict[str, Floats], Integers | slice]:
    """The targets' coordinates as users see them, and which of those `stored`, (axes, targets), each is."""
    settings = design.settings
    if design.targets is not None:
        return dict(zip(settings.x, design.targets.named.copy(), strict=True)), design.targets.order
    by_axis = zip(settings.x, stored, strict=True)
    return {field: from_scale(settings, field, along) for field, along in by_axis}, slice(None)


def _count_targets(name: str, settings: Estimator) -> int:
    if settings.points is not None:
        return len(settings.points)
    if isinstance(settings.grid, tuple):
        targets = math.prod(span.count for span in settings.grid)
    else:
        targets = _automatic_room(settings) ** len(settings.x)
    if targets > MOST_TARGETS:
        raise SettingsError(
            f"{name}: grid: must have at most {MOST_TARGETS:,} targets in all, got {targets:,}"
        )
    return targets


def _automatic_room(settings: Estimator) -> int:
    return settings.grid if isinstance(settings.grid, int) else _TARGETS_AN_AXIS[len(settings.x) - 1]


def _walls(name: str, settings: Estimator) -> Floats:
    rows = [wall(scaled_bounds(settings, x), settings.period.get(x), settings.y is None) for x in settings.x]
    if isinstance(settings.bandwidth, Schedule):
        first = np.multiply(settings.bandwidth.scale, settings.window**-settings.bandwidth.rate)
        for field, row, h in zip(settings.x, rows, np.broadcast_to(first, len(rows)), strict=True):
            if row[PERIOD] and h > (width := row[MOST] - row[LEAST]):
                raise SettingsError(
                    f"{name}: bandwidth: must be at most {field}'s whole range, {width:g}, got {h:g}"
                )
    return np.array(rows)


def _rules(settings: Estimator) -> Rules:
    life = settings.half_life
    return Rules(
        window=settings.window,
        ell=settings.weighting.ell,
        nu=settings.weighting.nu,
        tolerance=settings.tolerance or 0.0,
        half_life=1000 * seconds(life) if isinstance(life, str) else life or 0.0,
        timed=isinstance(life, str),
        scheduled=isinstance(settings.bandwidth, Schedule),
    )


def _watching(settings: Estimator) -> Watching:
    rate, side = (settings.anomalies.rate, settings.anomalies.side) if settings.anomalies else (0.0, "both")
    return Watching(rate, {"below": -1, "both": 0, "above": 1}[side], settings.drift is not None, at=0)


def _term_names(settings: Estimator, basis: Basis) -> list[str]:
    order = settings.reported_order * basis.regression
    return [
        ",".join(field for field, power in zip(settings.x, powers, strict=True) for _ in range(power))
        for powers in basis.powers[: math.comb(order + basis.axes, order)].tolist()
    ]


def design_for(name: str, settings: Estimator) -> Design:
    """Lay out an estimator, or raise a `SettingsError` if one of its streams would be too large."""
    regression, targets, given = (
        settings.y is not None,
        _count_targets(name, settings),
        _given_targets(settings),
    )
    schedule = settings.bandwidth if isinstance(settings.bandwidth, Schedule) else None
    automatic, degree = schedule is None or given is None, settings.degree if regression else None
    anchors = (_REGRESSION_ANCHORS if regression else _DENSITY_ANCHORS)[len(settings.x) - 1]
    positions = _automatic_room(settings) if given is None else max(map(len, given.positions))
    room = positions, targets, anchors if automatic or settings.quantiles else 0
    basis = basis_for(_walls(name, settings), degree, kernels.NAMES.index(settings.kernel))
    layout = layout_for(basis, _rules(settings), _watching(settings), room)
    if 8 * layout.size > MOST_STREAM_BYTES:
        raise SettingsError(
            f"{name}: a stream must fit in {MOST_STREAM_BYTES / 1e6:.0f} MB, but degree {settings.degree} at "
            f"{targets:,} targets takes {8 * layout.size / 1e6:,.0f} MB: lower one or the other"
        )
    return Design(
        settings=settings,
        basis=basis,
        policy=policy_for(
            basis, settings.degree, per_window=settings.bandwidth == "per-window", given_targets=bool(given)
        ),
        layout=layout,
        logs=np.array([field in settings.transform for field in settings.x]),
        terms=_term_names(settings, basis),
        automatic=automatic,
        targets=given,
        most_targets=targets,
        schedule=schedule,
        warmup=settings.window * (math.ceil(settings.warmup / settings.window) if automatic else 1),
    )
