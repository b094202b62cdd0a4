"""Each slice's line, which follows the median curve so that the residuals from it are only noise."""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.distribution.centroids import (
    COMPRESSED,
    capped,
    centroids_of,
    compress,
    narrowed,
    set_size,
)
from streamsmooth.core.distribution.sketch import CENTROIDS, Slice, slice_of, totals_of
from streamsmooth.jit.decorators import borrowing, compiled

# Times a line's own height, in the sketch's units. A slice's first row may be wild, and residuals from a line
# that had followed it would have no digits left.
_FURTHEST_MOVE = 100
_FAR_NEIGHBOUR = 100  # widths of a slice: a line to such a neighbour says nothing of the slope here


@borrowing
def harmonic_mean(one: float, other: float) -> float:
    """The harmonic mean of two numbers, or 0 unless they have one sign. It stays near the smaller."""
    return 2 / (1 / one + 1 / other) if one * other > 0 else 0.0


@borrowing
def _slope_between(left: Slice, right: Slice) -> float:
    return float((right["line_y"] - left["line_y"]) / (right["line_x"] - left["line_x"]))


@borrowing
def slope_at(sketch: Floats, index: int) -> float:
    """The slope that the neighbours' points suggest for a slice. At a step or a peak it is flat."""
    slices = totals_of(sketch)["slices"]
    if slices < 3:
        return 0.0
    index = min(max(index, 1), slices - 2)
    left, middle, right = slice_of(sketch, index - 1), slice_of(sketch, index), slice_of(sketch, index + 1)
    far = _FAR_NEIGHBOUR * (middle["high"] - middle["low"])
    left_is_far = middle["line_x"] - left["line_x"] > far
    right_is_far = right["line_x"] - middle["line_x"] > far
    if left_is_far == right_is_far:
        slope = harmonic_mean(_slope_between(left, middle), _slope_between(middle, right))
    else:
        slope = _slope_between(middle, right) if left_is_far else _slope_between(left, middle)
    return capped(slope) if np.isfinite(slope) else 0.0


@borrowing
def line_at(piece: Slice, x: float) -> float:
    """The height of a slice's line."""
    return float(piece["line_y"] + piece["slope"] * (x - piece["line_x"]))


@borrowing
def mean_x(piece: Slice) -> float:
    """The mean x of a slice's rows."""
    return float(piece["line_x"] + piece["offset_sum"] / piece["weight"])


@compiled
def set_line(piece: Slice, x: float, y: float, slope: float) -> None:
    """Give a slice the line through (x, y), and restate its centroids. They may then be out of order."""
    y = capped(y)
    shift = piece["line_x"] - x
    rise = piece["line_y"] - y - slope * shift
    tilt = piece["slope"] - slope
    for k in range(piece["size"]):
        piece["residuals"][k] = narrowed(piece["residuals"][k] + rise + tilt * piece["offsets"][k])
        piece["offsets"][k] = narrowed(piece["offsets"][k] + shift)
    piece["offset_sum"] += shift * piece["weight"]
    piece["line_x"] = x
    piece["line_y"] = y
    piece["slope"] = slope


@compiled
def centre_line(piece: Slice, slope: float) -> None:
    """Draw a slice's line through the mean of the middle half of its centroids, which no outlier moves."""
    total = 0.0
    for k in range(piece["size"]):
        total += piece["weights"][k]
    if not total:
        set_line(piece, mean_x(piece), line_at(piece, mean_x(piece)), slope)
        return
    passed = offset = residual = 0.0
    for k in range(piece["size"]):
        inside = min(passed + piece["weights"][k], 3 / 4 * total) - max(passed, total / 4)
        passed += piece["weights"][k]
        if inside > 0:
            offset += inside * piece["offsets"][k]
            residual += inside * piece["residuals"][k]
    x = piece["line_x"] + 2 * offset / total
    height = line_at(piece, x)
    furthest = _FURTHEST_MOVE * (1 + abs(height))
    set_line(piece, x, height + min(max(2 * residual / total, -furthest), furthest), slope)


@compiled
def refit(sketch: Floats, index: int) -> None:
    """Fit a slice's line again and put its centroids in order. If they are full, make room."""
    piece = slice_of(sketch, index)
    centre_line(piece, slope_at(sketch, index))
    most = COMPRESSED if piece["size"] == CENTROIDS else CENTROIDS
    set_size(piece, compress(centroids_of(piece), piece["size"], most))
    piece["refit_at"] = 2 * piece["weight"]
