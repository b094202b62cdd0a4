"""Adds observations to the sketch of y given x."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.atoms import atom_index, seek_atom
from streamsmooth.core.distribution.centroids import add_residual, capped, narrowed
from streamsmooth.core.distribution.dependence import end_rank_segment
from streamsmooth.core.distribution.lines import line_at, refit
from streamsmooth.core.distribution.searching import count_less
from streamsmooth.core.distribution.sketch import (
    ATOMS,
    CENTROIDS,
    LATEST,
    RANK_CUTS,
    REGIONS,
    SLICES,
    Totals,
    clear_sketch,
    keep_weights_small,
    prefetch_slice,
    slice_of,
    totals_of,
)
from streamsmooth.core.distribution.slicing import begin_slice, bulk, open_slice, rebalance, restore_capacity
from streamsmooth.core.sorting import order_statistic
from streamsmooth.core.sums.weights import SQUARE, WEIGHT, count_of
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_SUITED = 1e20  # the units suit values that are within this factor of them, which float32 holds with ease
_LEAST_UNIT = 1e-100  # its inverse times any reading is finite
_ROWS_AHEAD = 4  # a slice that is fetched so early has arrived when its row is added
_CRACK = 1 / 4  # of a slice's width: a slice so narrow would stay nearly empty
_NEGLIGIBLE = 1e-15  # of the sketch's rows: a more faded one, such as a very late one, would change nothing
_HEAVIEST = 1e30  # of a row's weight in the sketch's units, and of its inverse: sums stay within float32


@inlined
def _unit_of(values: Floats) -> float:
    """A power of two near the usual size of some values, or 1 if most are 0."""
    sizes = np.empty(values.size)
    for i in range(values.size):
        sizes[i] = abs(values[i])
    usual = order_statistic(sizes, 3 * sizes.size // 4)
    return float(2.0 ** np.floor(np.log2(usual))) if usual > _LEAST_UNIT else 1.0


@borrowing
def _is_foreign(value: float) -> bool:
    """Whether a value in the sketch's units is far too large or too small for them."""
    return (abs(value) > _SUITED) | ((value != 0) & (abs(value) < 1 / _SUITED))


@inlined
def _call_for_other_units(rows: Floats, totals: Totals) -> bool:
    """Whether the units that some rows would choose are foreign to the sketch's."""
    if not rows.size:
        return False
    x_ratio, y_ratio = _unit_of(rows[:, 0]) / totals["x_unit"], _unit_of(rows[:, 1]) / totals["y_unit"]
    return _is_foreign(x_ratio) or _is_foreign(y_ratio)


@compiled
def _begin(sketch: Floats, rows: Floats, weight: float, count: float) -> None:
    """Set up an empty sketch for its first rows, the heaviest of which has this weight and this count."""
    totals = totals_of(sketch)
    totals["growth"] = 1 / count
    totals["weight_unit"] = weight / count
    totals["x_unit"] = _unit_of(rows[:, 0])
    totals["y_unit"] = _unit_of(rows[:, 1])
    totals["least_y"] = np.inf
    totals["most_y"] = -np.inf
    totals["segment_end"] = totals["next_rebalance"] = LATEST
    for index in range(SLICES):
        totals["cuts"][index] = np.inf
    for atom in range(ATOMS):
        totals["atoms"][atom] = np.nan
    # Atoms that are known from the start never bend a line, and are exact in every row.
    for k in range(LATEST):
        row = k * max(rows.shape[0] // LATEST, 1)
        totals["recent"][k] = rows[row, 1] / totals["y_unit"] if row < rows.shape[0] else np.nan
    for _ in range(ATOMS):
        seek_atom(sketch)


@borrowing
def _is_in_a_crack(sketch: Floats, index: int, x: float) -> bool:
    """Whether x lies between a slice and the next, in a gap that is too narrow for a slice of its own."""
    piece = slice_of(sketch, index)
    left = index - (x < piece["low"])
    if not 0 <= left < totals_of(sketch)["slices"] - 1:
        return False
    gap = slice_of(sketch, left + 1)["low"] - slice_of(sketch, left)["high"]
    return bool(gap < _CRACK * (piece["high"] - piece["low"]))


@borrowing
def _slice_for(sketch: Floats, x: float, rows: float) -> int:
    """The slice that takes a row. One that cannot widen to reach it gets a new neighbour."""
    totals = totals_of(sketch)
    if not totals["slices"]:
        totals["slices"] = 1
        begin_slice(slice_of(sketch, 0), x, 0.0)
    index: int = count_less(totals["cuts"], x)
    piece = slice_of(sketch, index)
    if not piece["low"] <= x <= piece["high"]:
        low, high = min(x, piece["low"]), max(x, piece["high"])
        too_bulky = bulk(totals, piece["rows"] + rows, high - low) > totals["most_bulk"]
        if too_bulky and not _is_in_a_crack(sketch, index, x):
            return open_slice(sketch, index, x)
        piece["low"] = low
        piece["high"] = high
    return index


@borrowing
def _add_row(sketch: Floats, x: float, y: float, own_weight: float, square: float, count: float) -> None:
    """Add one row, with x and y in the sketch's units, and with its entries of `sums.weights`."""
    totals = totals_of(sketch)
    growth = totals["growth"]
    weight = min(max(growth * (own_weight / totals["weight_unit"]), 1 / _HEAVIEST), _HEAVIEST)
    grown_square = weight * weight * (square / own_weight / own_weight)
    rows = growth * count
    fading = min(count, 1.0)
    totals["recent"][np.uint64(totals["count"] & (LATEST - 1))] = y
    totals["count"] += 1
    totals["weight"] += weight
    totals["rows"] += rows
    totals["row_squares"] += rows * (growth * fading)
    totals["open_squares"] += grown_square
    totals["least_y"] = min(totals["least_y"], y)
    totals["most_y"] = max(totals["most_y"], y)
    slices = totals["slices"]
    index = _slice_for(sketch, x, rows)
    piece = slice_of(sketch, index)
    offset = x - piece["line_x"]
    piece["weight"] += weight
    piece["rows"] += rows
    piece["squares"] += grown_square / (growth * fading)
    piece["offset_sum"] += weight * offset
    atom = atom_index(totals, y)
    if atom >= 0:
        piece["atom_weights"][np.uint64(atom)] += weight
        rank_class = RANK_CUTS.size if y > piece["line_y"] else 0
    else:
        rank_class = add_residual(
            piece, narrowed(y - line_at(piece, x)), narrowed(offset), np.float32(weight)
        )
    region = np.uint64(min(index // (SLICES // REGIONS), REGIONS - 1))
    totals["open_ranks"][region, np.uint64(rank_class)] += weight
    if piece["size"] == CENTROIDS or piece["weight"] > piece["refit_at"]:
        refit(sketch, index)
    if totals["slices"] > slices:
        restore_capacity(sketch)


@compiled
def add_to_sketch(sketch: Floats, rows: Floats, weights: Floats) -> None:
    """Add observations of one axis, as `accumulate` takes them."""
    totals = totals_of(sketch)
    if 2 * totals["foreign_rows"] > totals["rows"] and _call_for_other_units(rows, totals):
        clear_sketch(sketch)  # the first rows were of another order altogether
    if not totals["count"]:
        heaviest = 0
        for i in range(weights.shape[0]):
            heaviest = i if weights[i, WEIGHT] > weights[heaviest, WEIGHT] else heaviest
        weight = weights[heaviest, WEIGHT] if weights.size else 1.0
        if not (weight and rows.size):
            return
        _begin(sketch, rows, weight, count_of(weights, heaviest))
    x_scale = 1 / totals["x_unit"]
    y_scale = 1 / totals["y_unit"]
    for i in range(rows.shape[0]):
        if i + _ROWS_AHEAD < rows.shape[0]:
            prefetch_slice(sketch, count_less(totals["cuts"], rows[i + _ROWS_AHEAD, 0] * x_scale))
        count = count_of(weights, i)
        if count <= _NEGLIGIBLE * max(totals["rows"] / totals["growth"], 1.0):
            continue
        weight, square = (weights[i, WEIGHT], weights[i, SQUARE]) if weights.size else (1.0, 1.0)
        x = capped(rows[i, 0] * x_scale)
        y = capped(rows[i, 1] * y_scale)
        totals["foreign_rows"] += totals["growth"] * count * (_is_foreign(x) | _is_foreign(y))
        _add_row(sketch, x, y, weight, square, count)
        if totals["count"] >= totals["next_rebalance"]:
            rebalance(sketch)
        if totals["count"] >= totals["segment_end"]:
            end_rank_segment(totals)
            seek_atom(sketch)
    keep_weights_small(sketch)
