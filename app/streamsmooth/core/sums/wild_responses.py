"""Ends the effect of wild values of y on a stream that forgets.

Weights only halve, so a sentinel such as 3.4e38 would outweigh the data for over a hundred half-lives. When
ten have passed since the last such value, the stream drops its sums and starts from its newest window.
"""

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import order_statistic
from streamsmooth.core.state.header import Header, header_of
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.summary.cells import FADED
from streamsmooth.core.sums.extremes import NEWER, OLDER, ROWS
from streamsmooth.jit.decorators import inlined

# A y is wild if it is so many times all later ones: when it should be forgotten, it still outweighs them.
_WILD = 1 / FADED
_ROWS_TO_CHOOSE_FROM = 300  # after a fresh start; the bandwidth until then was chosen among wild values


@inlined
def has_outlived_wild_y(header: Header, rows: Floats, fading: float) -> bool:
    """Follow the size of y past some rows, and say whether all that came near its peak are now forgotten.

    `fading` is the factor by which these rows have lowered the earlier weights.
    """
    largest = 0.0
    for i in range(rows.shape[0]):
        largest = max(largest, abs(rows[i, -1] + header["y_centre"]))
    header["y_peak_weight"] *= fading
    far_below = largest * _WILD < header["y_peak"]
    outlived = far_below and fading < 1 and header["y_peak_weight"] < FADED
    if outlived or not far_below:
        header["y_peak"] = largest if outlived else max(largest, header["y_peak"] * header["y_peak_weight"])
        header["y_peak_weight"] = 1.0
    return bool(outlived)


@inlined
def start_afresh(state: Floats, rules: Rules, rows: Floats) -> None:
    """Centre y on some rows that are about to replace the sums, and have a new bandwidth chosen soon."""
    header = header_of(state)
    shift = order_statistic(rows[:, -1].copy(), rows.shape[0] // 2)
    header["y_centre"] += shift
    for i in range(rows.shape[0]):
        rows[i, -1] -= shift
    for record in (NEWER, OLDER):
        for entry in range(ROWS + 1):
            header["y_extremes"][record, entry] = 0.0
    for axis in range(rules.axes):
        header["chosen_range"][axis] = 0.0  # so the last choice is not averaged in
    header["next_review"] = min(header["next_review"], header["folded"] + _ROWS_TO_CHOOSE_FROM)
