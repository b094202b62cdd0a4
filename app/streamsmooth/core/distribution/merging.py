"""Adds one sketch to another, as the weighted rows that its centroids and atoms stand for."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.adding import add_to_sketch
from streamsmooth.core.distribution.sketch import SLICE, TOTALS_SIZE, Slice, totals_of
from streamsmooth.core.sums.weights import COUNT, SQUARE, WEIGHT

_DEPENDENCE = ["open_squares", "open_ranks", "closed_ranks", "observed_variance", "independent_variance"]


def absorb_sketch(sketch: Floats, other: Floats, y_shift: float) -> None:
    """Add the `other` sketch's rows, with a shift in y. Dependence stays as the first has measured it."""
    totals = totals_of(sketch)
    theirs = totals_of(other)
    parts = [
        _as_rows(piece, theirs["atoms"]) for piece in other[TOTALS_SIZE:].view(SLICE)[: theirs["slices"]]
    ]
    x, y, *columns = np.concatenate(parts, axis=1)
    rows = np.column_stack([x * theirs["x_unit"], y * theirs["y_unit"] + y_shift])
    weights = np.column_stack(columns) / theirs["growth"]
    weights[:, WEIGHT] *= theirs["weight_unit"]
    weights[:, SQUARE] *= theirs["weight_unit"] ** 2
    weights[:, COUNT] = weights[:, COUNT].clip(min=1)  # less would be taken for a row that has faded
    # In order of y, each row would be taken for a new extreme. Steps of the golden ratio mix them evenly.
    order = np.argsort(np.arange(len(rows)) * (np.sqrt(5) - 1) / 2 % 1)
    kept = {field: totals[field].copy() for field in _DEPENDENCE}
    add_to_sketch(sketch, rows[order], weights[order])
    for field, value in kept.items():
        totals[field] = value


def _as_rows(piece: Slice, atoms: Floats) -> Floats:
    """A slice's centroids and atoms as five rows: their x and y, and their `sums.weights`."""
    size = piece["size"]
    offsets = piece["offsets"][:size].astype(float)
    y = piece["line_y"] + piece["slope"] * offsets + piece["residuals"][:size]
    present = piece["atom_weights"] > 0
    atom_offsets = np.full(present.sum(), piece["offset_sum"] / piece["weight"])
    weights = np.r_[piece["weights"][:size], piece["atom_weights"][present]]
    return np.array(
        [
            piece["line_x"] + np.r_[offsets, atom_offsets],
            np.r_[y, atoms[present]],
            *(weights * (piece[field] / piece["weight"]) for field in ("weight", "squares", "rows")),
        ]
    )
