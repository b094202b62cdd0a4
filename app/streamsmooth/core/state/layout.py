"""A stream's state: one array of float64, with a header at its start.

    young stream    header | held | their times
    settled stream  header | held | their times | positions | table | anchors | loads | cells | watch

A stream holds at most one window, or its warm-up, so a batch costs one small write for each observation
however many streams it mixes, and the way that batches are cut cannot change a result.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import COLUMNS, TALLY_SIZE, Watching, tally_of
from streamsmooth.core.summary.cells import FOLDS, Summary
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.targets.mesh import Mesh, tiles_of
from streamsmooth.jit.decorators import portable
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.views import part_of, viewer

Header: TypeAlias = Any
_BY_AXIS = ("<f8", (4,))
HEADER = np.dtype(
    [
        ("held", "<i8"),
        ("room", "<i8"),  # for held observations
        ("time", "<f8"),
        ("y_centre", "<f8"),  # subtracted from y on arrival, once the stream has settled
        ("settled", "<i8"),
        ("set_aside", "<i8"),
        ("seen", "<f8"),  # the stamp of the last batch that had a row for the stream
        ("generation", "<i8"),
        ("folded", "<i8"),
        ("mass", "<f8"),  # the folded observations, each as far as it is remembered
        ("mass_squares", "<f8"),
        ("clock", "<f8", (5,)),  # first, the count or the time at which an observation has the weight 1
        ("block_end", "<i8"),
        ("weight", "<f8"),  # of all folded observations
        ("open_weight", "<f8"),  # of those in the unfinished block
        ("beyond", "<f8"),  # of those outside the targets' box
        ("next_visit", "<i8"),  # the count at which the targets are looked at again
        ("next_choice", "<i8"),  # and the bandwidth
        ("rate", "<f8"),
        ("converged", "<i8"),
        ("scale", *_BY_AXIS),  # a window that ends at count n has the bandwidth scale * n ** -rate
        ("bandwidth", *_BY_AXIS),  # of the latest window
        ("unit", *_BY_AXIS),  # of X - x in the sums
        ("log_bandwidths", *_BY_AXIS),  # summed over the folded observations
        ("chosen", *_BY_AXIS),  # the running average of the logs of the choices, brought to a count of 1
        ("chosen_range", *_BY_AXIS),  # how far the data ranged at the last choice
        ("resolution", *_BY_AXIS),  # the least bandwidth at which the summary stands for its observations
        ("joining_limits", *_BY_AXIS),
        ("span", "<f8", (2, 4)),  # what the targets were placed to cover
        ("served", "<f8", (2, 4)),  # data beyond these limits need more targets
        ("box", "<f8", (2, 4)),  # the least and the greatest target
        ("sizes", "<i8", (4,)),
        ("on_values", "<i8", (4,)),  # whether an axis's targets are its discrete values
        ("anchor_sizes", "<i8", (4,)),
        ("joined", "<i8", (4,)),
        ("fold_counts", "<f8", (FOLDS,)),
        ("progress", "<i8", (2,)),
        ("choices", "<i8"),
        ("chosen_error", "<f8"),  # of a regression's prediction of a cell, at the last choice
    ]
)


def _padded(size: int) -> int:
    return tiles_of(size) * LANES


# For a density and for a regression, by axes. Where anchors are few, the bulk needs them more than the tails.
_JOINING_POWERS = (2.0, 1.0, 0.5, 0.5), (2.0, 2.0, 1.0, 1.0)
HELD_AT = _padded(HEADER.itemsize // 8)


class Rules(NamedTuple):
    """The settings that compiled code follows."""

    window: int
    ell: float
    nu: float
    tolerance: float
    """0 for none."""
    half_life: float
    """In observations, or in milliseconds if `timed`. 0 for none."""
    timed: bool
    scheduled: bool
    """Whether the user gave the bandwidth."""


class Layout(NamedTuple):
    """What all streams of an estimator share: the sizes of the parts, and where each starts."""

    rules: Rules
    watching: Watching
    axes: int
    columns: int
    positions: int
    tiles: int
    anchors: int
    positions_at: int
    table_at: int
    anchors_at: int
    cells_at: int
    size: int


def layout_for(basis: Basis, rules: Rules, watching: Watching, room: tuple[int, int, int]) -> Layout:
    """Lay out a stream with `room` for so many positions an axis, targets, and anchors an axis."""
    positions, targets, anchors = room
    columns, tiles = basis.axes + basis.regression, tiles_of(targets)
    parts = (
        rules.window * (columns + rules.timed),
        basis.axes * positions,
        tiles * basis.rows * LANES,
        2 * basis.axes * anchors,
        FOLDS * anchors**basis.axes * (1 + columns),
        (TALLY_SIZE + targets * COLUMNS) * bool(watching.rate or watching.drift),
    )
    *starts, watch_at, size = np.cumsum([HELD_AT, *map(_padded, parts)])[1:].tolist()
    return Layout._make(
        [rules, watching._replace(at=watch_at), basis.axes, columns, positions, tiles, anchors, *starts, size]
    )


@portable
def is_watched(layout: Layout) -> bool:
    """Whether streams are watched for anomalies or drift."""
    return layout.watching.at < layout.size


def young_size(layout: Layout, room: int) -> int:
    """Of a stream that has not settled, with room for so many observations."""
    return HELD_AT + room * (layout.columns + layout.rules.timed)


def blank(size: int) -> Floats:
    """Zeros that start on a cache line, as every tile then does."""
    spare = np.zeros(size + LANES - 1)
    start = -(spare.ctypes.data // 8) % LANES
    return spare[start : start + size]


header_of = viewer(HEADER)


@portable
def has_alert(state: Floats, layout: Layout) -> bool:
    """Whether the stream's last row has raised an alert that is not yet reported."""
    return bool(
        is_watched(layout) and header_of(state)["settled"] and tally_of(state[layout.watching.at :])["alert"]
    )


@portable
def effective_size(header: Header) -> float:
    """How many observations of equal weight the folded ones amount to."""
    return float(header["mass"] * (header["mass"] / header["mass_squares"]))


@portable
def usual_weight(header: Header) -> float:
    """The observations' mean weight, weighted by itself: 1 without forgetting, and near 1/2 with it."""
    return float(header["mass_squares"] / header["mass"])


@portable
def times_of(state: Floats, header: Header, layout: Layout) -> Floats:
    """The times of the held observations, which are kept only for a half-life in time."""
    start = HELD_AT + header["room"] * layout.columns
    return part_of(state, start, (header["held"] * layout.rules.timed,))


@portable
def held_of(state: Floats, columns: int, held: int) -> Floats:
    """The held observations, one a row: x, then y for a regression."""
    return part_of(state, HELD_AT, (held, columns))


@portable
def mesh_of(state: Floats, header: Header, layout: Layout) -> Mesh:
    """The positions of the targets."""
    positions = part_of(state, layout.positions_at, (layout.axes, layout.positions))
    return Mesh(positions, header["sizes"][: layout.axes])


@portable
def table_of(state: Floats, basis: Basis, layout: Layout) -> Floats:
    """The targets' sums."""
    return part_of(state, layout.table_at, (layout.tiles, basis.rows, LANES))


@portable
def summary_of(state: Floats, header: Header, basis: Basis, layout: Layout) -> Summary:
    """The summary, which has no anchors when bandwidth and targets are both given."""
    axes, room = basis.axes, layout.anchors
    return Summary(
        part_of(state, layout.anchors_at, (axes, room)),
        part_of(state, layout.anchors_at + axes * room, (axes, room)),
        header["joining_limits"][:axes],
        _JOINING_POWERS[int(basis.regression)][axes - 1],
        header["anchor_sizes"][:axes],
        header["joined"][:axes],
        part_of(state, layout.cells_at, (FOLDS, room**axes, 1 + layout.columns)),
        header["fold_counts"][:],
        header["progress"][:],
    )
