"""Views of the sections of a stream's state, for Python and for compiled code."""

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import monitor_size, record_of
from streamsmooth.core.distribution.sketch import SKETCH_SIZE
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.layout import BUFFER_AT
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.zeros import ZEROS_SIZE, Zeros, zeros_at_start
from streamsmooth.core.summary.cells import GROUPS, JOINING_POWERS, Summary
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.weights import SQUARE, WEIGHT
from streamsmooth.core.targets.mesh import Mesh
from streamsmooth.jit.decorators import portable
from streamsmooth.jit.lanes import LANES
from streamsmooth.jit.views import part_of


@portable
def buffer_of(state: Floats, rules: Rules) -> Floats:
    """The buffered observations, one a row: x, then y for a regression."""
    return part_of(state, BUFFER_AT, (header_of(state)["buffered"], rules.columns))


@portable
def times_of(state: Floats, rules: Rules) -> Floats:
    """The times of the buffered observations, which are kept only for a half-life in time."""
    header = header_of(state)
    start = BUFFER_AT + header["buffer_capacity"] * rules.columns
    return part_of(state, start, (header["buffered"] * rules.timed,))


@portable
def weights_of(state: Floats, rules: Rules) -> Floats:
    """The buffered observations' own weights. There are none unless the rules are weighted."""
    header = header_of(state)
    start = BUFFER_AT + header["buffer_capacity"] * (rules.columns + rules.timed)
    return part_of(state, start, (header["buffered"] * rules.weighted,))


@portable
def _buffer_end(state: Floats, rules: Rules) -> int:
    width = rules.columns + rules.timed + rules.weighted
    return int(BUFFER_AT + header_of(state)["buffer_capacity"] * width)


@portable
def weight_totals_of(state: Floats, rules: Rules) -> Floats:
    """The folded observations' WEIGHT and SQUARE in all. There are none unless the rules are weighted."""
    return part_of(state, _buffer_end(state, rules) + ZEROS_SIZE * rules.counts_zeros, (2 * rules.weighted,))


@portable
def total_weights(state: Floats, rules: Rules) -> tuple[float, float]:
    """The sum of the folded observations' weights, and that of their squares."""
    if rules.weighted:
        totals = weight_totals_of(state, rules)
        return totals[WEIGHT], totals[SQUARE]
    return header_of(state)["mass"], header_of(state)["mass_squares"]


@portable
def mesh_of(state: Floats, rules: Rules) -> Mesh:
    """The positions of the targets."""
    header = header_of(state)
    positions = part_of(state, header["positions_at"], (rules.axes, header["position_capacity"]))
    return Mesh(positions, header["sizes"][: rules.axes])


@portable
def table_of(state: Floats, basis: Basis) -> Floats:
    """The targets' sums, shaped (tiles, rows, LANES)."""
    header = header_of(state)
    return part_of(state, header["table_at"], (header["tiles"], basis.rows, LANES))


@portable
def summary_of(state: Floats, rules: Rules) -> Summary:
    """The summary, which has no anchors when bandwidth and targets are both given."""
    header = header_of(state)
    axes = rules.axes
    capacity = header["anchor_capacity"]
    cells = capacity**axes
    cell_weights_at = header["cells_at"] + GROUPS * cells * (1 + rules.columns)
    return Summary(
        part_of(state, header["anchors_at"], (axes, capacity)),
        part_of(state, header["anchors_at"] + axes * capacity, (axes, capacity)),
        header["joining_limits"][:axes],
        header["cores"][:],
        JOINING_POWERS[rules.columns - axes][axes - 1],
        header["anchor_sizes"][:axes],
        header["merged"][:axes],
        part_of(state, header["cells_at"], (GROUPS, cells, 1 + rules.columns)),
        part_of(state, cell_weights_at, (GROUPS, cells * rules.weighted, 2)),
        header["group_counts"][:],
        header["run"][:],
    )


@portable
def sketch_of(state: Floats) -> Floats:
    """The sketch of y given x, of a stream that keeps one."""
    return part_of(state, header_of(state)["sketch_at"], (SKETCH_SIZE,))


@portable
def monitor_of(state: Floats, rules: Rules) -> Floats:
    """The monitor of a stream that has one."""
    return part_of(state, header_of(state)["monitor_at"], (monitor_size(rules),))


@portable
def densities_of(state: Floats, rules: Rules, targets: int) -> Floats:
    """The values by which a monitor judges a density's rows."""
    return part_of(state, header_of(state)["monitor_at"] + monitor_size(rules), (targets,))


@portable
def zeros_section(state: Floats, rules: Rules) -> Floats:
    """The numbers of `zeros_of`. There are none unless the rules count zeros."""
    return part_of(state, _buffer_end(state, rules), (ZEROS_SIZE * rules.counts_zeros,))


@portable
def zeros_of(state: Floats, rules: Rules) -> Zeros:
    """The record of a density's zeros on a log axis."""
    return zeros_at_start(zeros_section(state, rules))


@portable
def has_alert(state: Floats, rules: Rules) -> bool:
    """Whether the stream's last row has raised an alert that is not yet reported."""
    return bool(header_of(state)["monitor_at"] and record_of(monitor_of(state, rules))["alert"])
