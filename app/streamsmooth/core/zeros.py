"""A density's zeros on a log axis: observations that have no place on its scale, and so are only counted.

The sums, the summary and the monitor describe the other observations. The zeros' share of the mass is kept
here, with a drift chart of its own. Rows are taken one at a time, so batches may be cut anywhere.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import END, MEMORY, RECENT_SHARE, START, SUBGROUP, excess, step_chart
from streamsmooth.core.alerts.monitor import ANOMALY, DRIFT
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.rules import Rules, is_monitored
from streamsmooth.core.state.sections import zeros_of
from streamsmooth.core.state.zeros import Zeros
from streamsmooth.core.sums.clock import NOW, advance
from streamsmooth.jit.decorators import borrowing, compiled


@borrowing
def _fade(zeros: Zeros, factor: float) -> None:
    zeros["weight"] *= factor
    zeros["whole_weight"] *= factor
    zeros["whole_squares"] *= factor * factor


@compiled
def _weigh_by_time(zeros: Zeros, half_life: float, time: float, arrival: float) -> float:
    """Fade the weights as far as a row's time moves their clock, and return that row's weight."""
    clock = zeros["clock"][:]
    before = clock[NOW]
    dated = advance(clock, np.full(1, time), half_life, arrival)[0]
    if clock[NOW] > before > -np.inf:
        _fade(zeros, np.exp2((before - clock[NOW]) / half_life))
    return float(np.exp2((dated - clock[NOW]) / half_life)) if dated > -np.inf else 1.0


@borrowing
def _weigh(state: Floats, rules: Rules, zero: bool, time: float, weight: float) -> None:
    """Add a row with its own weight to the weights of a stream that forgets, or is weighted."""
    header = header_of(state)
    zeros = zeros_of(state, rules)
    if not zeros["whole_weight"]:  # a new stream, or one that was stored before zeros were counted
        zeros["whole_weight"] = header["mass"] + header["buffered"]
        for part in range(header["clock"].size):
            zeros["clock"][part] = header["clock"][part]
    if rules.timed:
        weight *= _weigh_by_time(zeros, rules.half_life, time, header["seen"])
    elif rules.half_life:
        _fade(zeros, np.exp2(-1 / rules.half_life))
    zeros["weight"] += weight * zero
    zeros["whole_weight"] += weight
    zeros["whole_squares"] += weight * weight


@compiled
def _end_subgroup(zeros: Zeros, drift: bool) -> None:
    """Move the chart on. As with the monitor's charts, every subgroup of an alarm is an alert."""
    if zeros["reference_rows"]:
        step_chart(zeros, 0, excess(zeros["subgroup_zeros"], zeros["reference_share"]))
    share = zeros["subgroup_zeros"] / SUBGROUP
    zeros["recent_share"] = RECENT_SHARE * zeros["recent_share"] + (1 - RECENT_SHARE) * share
    highest = max(zeros["cusums"][0, 0], zeros["cusums"][1, 0]) if drift else 0.0
    was_alarmed = zeros["alarmed"] > 0
    zeros["alarmed"] = zeros["alarmed"] + 1 if highest > (END if was_alarmed else START) else 0
    zeros["alert"] |= DRIFT * (was_alarmed or zeros["alarmed"] > 0)
    if highest < END:
        zeros["reference_rows"] = min(zeros["reference_rows"] + SUBGROUP, MEMORY * SUBGROUP)
        zeros["reference_share"] += (share - zeros["reference_share"]) * SUBGROUP / zeros["reference_rows"]
    zeros["in_subgroup"] = zeros["subgroup_zeros"] = 0


@borrowing
def _monitor(state: Floats, rules: Rules, zero: bool) -> None:
    """Flag a zero if zeros have been rarer than the rate of anomalies, and chart their share."""
    header = header_of(state)
    zeros = zeros_of(state, rules)
    rows = zeros["reference_rows"] + zeros["in_subgroup"]
    count = header["folded"] + header["buffered"] + zeros["count"]
    if zero and rows and count * rules.anomaly_rate >= 1:  # fewer rows cannot show that anything is so rare
        zeros["rarity"] = (
            zeros["reference_share"] * zeros["reference_rows"] + zeros["subgroup_zeros"]
        ) / rows
        zeros["alert"] |= ANOMALY * (zeros["rarity"] < rules.anomaly_rate)
    zeros["subgroup_zeros"] += zero
    zeros["in_subgroup"] += 1
    if zeros["in_subgroup"] == SUBGROUP:
        _end_subgroup(zeros, rules.drift)


@borrowing
def count_if_zero(
    state: Floats, rules: Rules, x: Floats, row: int, time: float, weight: float, late: bool
) -> bool:
    """Take a row into the zeros' share, and say whether it is a zero: one whose logarithm is -inf."""
    zero = False
    for axis in range(rules.axes):
        zero |= x[row, axis] == -np.inf
    if rules.half_life or rules.weighted:
        _weigh(state, rules, zero, time, weight)
    if is_monitored(rules) and not late:
        _monitor(state, rules, zero)
    zeros_of(state, rules)["count"] += zero
    return zero
