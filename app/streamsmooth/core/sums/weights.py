"""The array that says how much each of some rows counts.

It has no rows when all count once. With forgetting, each has its WEIGHT and the SQUARE of that. With the
setting `weight` both include the row's own weight, and a third column has its COUNT: the row, as far as it
is remembered. Estimates follow the weights, whose scale never matters. Whatever asks how many observations
there are, such as the placing of anchors and targets, follows the counts.
"""

from streamsmooth.arrays import Floats
from streamsmooth.jit.decorators import borrowing

WEIGHT, SQUARE, COUNT = range(3)


@borrowing
def count_of(weights: Floats, row: int) -> float:
    """How many observations a row stands for, whatever their own weights."""
    return float(weights[row, COUNT if weights.shape[1] > COUNT else WEIGHT]) if weights.size else 1.0
