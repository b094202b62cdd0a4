"""The level of a regression's noise, from the windows that arrive sorted along its one axis.

It serves streams that have no summary for `noise` to read. They keep one level for the whole axis.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.noise import (
    COUNT,
    OVERLAP,
    SPAN,
    STRETCHES_IN_HALF_WIDTH,
    X,
    Y,
    squared_difference,
)
from streamsmooth.core.state.header import header_of
from streamsmooth.jit.decorators import borrowing, compiled_borrowing
from streamsmooth.jit.views import on_stack

_FEWEST_ROWS = 10  # which are in order by chance less than once in a million windows


@borrowing
def is_sweep(rows: Floats) -> bool:
    """Whether x only rises or only falls in a window. Shuffled rows end the test within a few."""
    if rows.shape[0] < _FEWEST_ROWS:
        return False
    direction = rows[rows.shape[0] - 1, 0] - rows[0, 0]
    for i in range(1, rows.shape[0]):
        if (rows[i, 0] - rows[i - 1, 0]) * direction < 0:
            return False
    return bool(direction != 0)


@borrowing
def _differences(rows: Floats, length: int) -> tuple[float, int]:
    """The sum and the number of the squared differences of a window's stretches of this length."""
    means = on_stack(SPAN, 3, 0.0)
    weights = on_stack(1, SPAN, 0.0)[0]
    squares = 0.0
    differences = 0
    for stretch in range(rows.shape[0] // length):
        latest = stretch % SPAN  # a divided difference does not depend on the order of its points
        weights[latest] = 1.0
        means[latest, COUNT] = length
        means[latest, X] = means[latest, Y] = 0.0
        for i in range(stretch * length, (stretch + 1) * length):
            means[latest, X] += (rows[i, 0] - rows[0, 0]) / length
            means[latest, Y] += rows[i, 1] / length
        square = squared_difference(means, weights) if stretch >= SPAN - 1 else np.nan
        if np.isfinite(square):
            squares += square
            differences += 1
    return squares, differences


@compiled_borrowing
def note_noise(state: Floats, rows: Floats, half_width: float) -> None:
    """Average a sorted window's noise into the header's level, which remembers no more than the stream."""
    header = header_of(state)
    size = rows.shape[0]
    in_half_width = size * half_width / abs(rows[size - 1, 0] - rows[0, 0])
    length = int(max(min(in_half_width / STRETCHES_IN_HALF_WIDTH, size / SPAN), 1.0))
    squares, differences = _differences(rows, length)
    if differences:
        before = max(min(header["noise_count"], header["mass"] - size), 0.0)
        kept = before / header["noise_count"] if before else 0.0
        header["noise_count"] = before + size
        header["noise_level"] += (squares / differences - header["noise_level"]) * (size / (before + size))
        header["noise_freedom"] = header["noise_freedom"] * kept + max(differences / OVERLAP, 1.0)
