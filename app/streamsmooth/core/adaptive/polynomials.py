"""The weights that a local polynomial with Epanechnikov's kernel gives to the cells around a target.

They come from the polynomials that are orthogonal under the kernel's weights, by Stieltjes's recurrence. So
each degree adds to the last, and nothing is inverted. Eight cells are taken at once, so every array of cells
here runs on for `LANES` more, which have no weight.
"""

from streamsmooth.arrays import Floats
from streamsmooth.core.targets.mesh import tiles_of
from streamsmooth.jit.decorators import borrowing
from streamsmooth.jit.lanes import magnitude, spread, total, where
from streamsmooth.jit.vectors import vectors_of

OFFSET, KERNEL, LATEST, EARLIER, VALUE, SLOPE = range(6)
"""The rows of the work array: each cell's offset in bandwidths, its weight, two successive polynomials at it,
and its weights in the fit's value and in its slope."""
WORK_ROWS = SLOPE + 1

Recurrence = tuple[float, float, float, float, float]
"""The latest polynomial's value and slope at the target, the earlier one's, and that one's squared norm."""


@borrowing
def start_fit(work: Floats, x: Floats, weight: Floats, size: int, target: float, h: float) -> Recurrence:
    """Begin a fit, with no terms yet, on the first so many cells. They are those within a bandwidth."""
    for k in range(tiles_of(size)):
        offset = (vectors_of(x)[k] - target) * (1 / h)
        offset = where(magnitude(offset) < 1, offset, 1)
        vectors_of(work[OFFSET])[k] = offset
        vectors_of(work[KERNEL])[k] = (1 - offset * offset) * vectors_of(weight)[k]
        vectors_of(work[LATEST])[k] = 1
        for row in (EARLIER, VALUE, SLOPE):
            vectors_of(work[row])[k] = 0
    return 1.0, 0.0, 0.0, 0.0, 1.0


@borrowing
def add_terms(work: Floats, size: int, h: float, terms: int, recurrence: Recurrence) -> Recurrence:
    """Raise the degree of a fit on so many cells by so many terms."""
    value, slope, earlier_value, earlier_slope, earlier_norm = recurrence
    offsets, kernel = vectors_of(work[OFFSET]), vectors_of(work[KERNEL])
    latest, earlier = vectors_of(work[LATEST]), vectors_of(work[EARLIER])
    values, slopes = vectors_of(work[VALUE]), vectors_of(work[SLOPE])
    for _ in range(terms):
        norms = middles = spread(0)
        for k in range(tiles_of(size)):
            square = kernel[k] * latest[k] * latest[k]
            norms += square
            middles += square * offsets[k]
        norm = total(norms)
        middle, ratio = total(middles) / norm, norm / earlier_norm
        in_value, in_slope = value / norm, slope / norm / h
        for k in range(tiles_of(size)):
            polynomial = latest[k]
            values[k] += kernel[k] * polynomial * in_value
            slopes[k] += kernel[k] * polynomial * in_slope
            latest[k] = (offsets[k] - middle) * polynomial - ratio * earlier[k]
            earlier[k] = polynomial
        slope, earlier_slope = value - middle * slope - ratio * earlier_slope, slope
        value, earlier_value = -middle * value - ratio * earlier_value, value
        earlier_norm = norm
    return value, slope, earlier_value, earlier_slope, earlier_norm


@borrowing
def applied(
    weights: Floats, size: int, values: Floats, centre: float, variances: Floats
) -> tuple[float, float]:
    """The weighted sum of so many values less a centre, and its variance."""
    sums = squares = spread(0)
    for k in range(tiles_of(size)):
        weight = vectors_of(weights)[k]
        sums += weight * (vectors_of(values)[k] - centre)
        squares += weight * weight * vectors_of(variances)[k]
    return total(sums), total(squares)
