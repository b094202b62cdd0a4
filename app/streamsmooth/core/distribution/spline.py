"""The cubic smoothing spline, by Reinsch's algorithm, and a monotone cubic between its values.

With Q the matrix of second divided differences, R the Gram matrix of the hat functions, and V the diagonal of
penalty over weight, the second derivatives solve (R + Q' V Q) gamma = Q' z, and the fit is z - V Q gamma.
That matrix has five diagonals, so all of this takes time in proportion to the knots.
"""

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.sorting import count_before
from streamsmooth.jit.decorators import borrowing, compiled, compiled_borrowing, inlined

# The rows of the scratch space. Entry i + 2 belongs to the inner knot i + 1, so two zeros lie at each end.
_INVERSE_PIVOTS, _FIRST_BAND, _SECOND_BAND, _GAMMA, _DIAGONAL, _NEXT, _NEXT_BUT_ONE = range(7)
_LEAST_PIVOT = 1e-15  # of its diagonal entry: a smaller one is rounding


@inlined
def spline_scratch(knots: int) -> Floats:
    """The space that `smooth` and `leave_one_out` work in."""
    return np.zeros((_NEXT_BUT_ONE + 1, knots + 2))


@borrowing
def _differences(inverse_gaps: Floats, knot: int) -> tuple[float, float, float]:
    """A knot's row of Q: its parts in the second differences at the knot before, itself and the next."""
    before = inverse_gaps[knot - 1] if knot else 0.0
    return before, -before - inverse_gaps[knot], inverse_gaps[knot]


@borrowing
def _bend(inverse_gaps: Floats, scratch: Floats, knot: int) -> float:
    """The entry of Q gamma at a knot: the jump in the spline's third derivative."""
    before, own, after = _differences(inverse_gaps, knot)
    gamma = scratch[_GAMMA]
    return float(before * gamma[knot] + own * gamma[knot + 1] + after * gamma[knot + 2])


@compiled_borrowing
def smooth(
    gaps: Floats, inverse_gaps: Floats, z: Floats, slack: Floats, scratch: Floats, fit: Floats
) -> None:
    """Write the spline's values at three or more knots. `slack` is the penalty over each knot's weight.

    `gaps` and their inverses have an entry for each knot, the last of which is 0.
    """
    inner = z.size - 2
    inverse_pivots, gamma = scratch[_INVERSE_PIVOTS], scratch[_GAMMA]
    first_band, second_band = scratch[_FIRST_BAND], scratch[_SECOND_BAND]
    pivot = pivot_before = solved = solved_before = 0.0
    near = far = next_far = 0.0  # the bands' latest entries, which would be slow to read back
    for i in range(inner):  # L D L', and the forward substitution
        before, own, after = _differences(inverse_gaps, i + 1)
        diagonal = (
            (gaps[i] + gaps[i + 1]) / 3
            + before**2 * slack[i]
            + own**2 * slack[i + 1]
            + after**2 * slack[i + 2]
        )
        beside = (
            gaps[i + 1] / 6
            + own * after * slack[i + 1]
            - after * (after + inverse_gaps[i + 2]) * slack[i + 2]
        )
        explained = near * near * pivot + far * far * pivot_before
        beside -= near * next_far * pivot
        pivot_before, pivot = pivot, max(diagonal - explained, _LEAST_PIVOT * diagonal)
        right_side = before * z[i] + own * z[i + 1] + after * z[i + 2]
        solved_before, solved = solved, right_side - near * solved - far * solved_before
        inverse_pivots[i + 2] = inverse = 1 / pivot
        far = next_far
        first_band[i + 2] = near = beside * inverse if i < inner - 1 else 0.0
        next_far = after * inverse_gaps[i + 2] * slack[i + 2] * inverse if i < inner - 2 else 0.0
        second_band[i + 2] = next_far
        gamma[i + 2] = solved * inverse
    later = latest = 0.0
    for i in range(inner + 1, 1, -1):
        later, latest = gamma[i] - (first_band[i] * later + second_band[i] * latest), later
        gamma[i] = later
    for knot in range(z.size):
        fit[knot] = z[knot] - slack[knot] * _bend(inverse_gaps, scratch, knot)


@compiled_borrowing
def leave_one_out(
    inverse_gaps: Floats, slack: Floats, scratch: Floats, misses: Floats, leverages: Floats
) -> None:
    """After `smooth`, write how far the other knots' spline misses each knot, and each knot's leverage.

    They need only the central bands of the inverse matrix, as Hutchinson and de Hoog showed.
    """
    first_band, second_band = scratch[_FIRST_BAND], scratch[_SECOND_BAND]
    diagonal, beside, apart = scratch[_DIAGONAL], scratch[_NEXT], scratch[_NEXT_BUT_ONE]
    for i in range(slack.size - 1, 1, -1):
        apart[i] = -first_band[i] * beside[i + 1] - second_band[i] * diagonal[i + 2]
        beside[i] = -first_band[i] * diagonal[i + 1] - second_band[i] * beside[i + 1]
        diagonal[i] = scratch[_INVERSE_PIVOTS, i] - first_band[i] * beside[i] - second_band[i] * apart[i]
    for knot in range(slack.size):
        before, own, after = _differences(inverse_gaps, knot)
        quadratic = before**2 * diagonal[knot] + own**2 * diagonal[knot + 1] + after**2 * diagonal[knot + 2]
        quadratic += 2 * (
            before * own * beside[knot] + own * after * beside[knot + 1] + before * after * apart[knot]
        )
        misses[knot] = _bend(inverse_gaps, scratch, knot) / quadratic
        leverages[knot] = min(max(1 - slack[knot] * quadratic, 0.0), 1.0)


@inlined
def _monotone_slopes(x: Floats, y: Floats) -> Floats:
    """The slope at each knot, limited as by Fritsch and Carlson so that the cubic never overshoots."""
    secants = np.zeros(x.size)
    slopes = np.zeros(x.size)
    for i in range(x.size - 1):
        secants[i] = (y[i + 1] - y[i]) / (x[i + 1] - x[i]) if x[i + 1] > x[i] else 0.0
    slopes[0] = secants[0]
    slopes[-1] = secants[max(x.size - 2, 0)]
    for i in range(1, x.size - 1):
        if secants[i - 1] * secants[i] > 0:
            nearness = (x[i] - x[i - 1]) / (x[i + 1] - x[i - 1])
            parabola = secants[i - 1] + nearness * (secants[i] - secants[i - 1])
            slopes[i] = np.sign(parabola) * min(abs(parabola), 3 * abs(secants[i - 1]), 3 * abs(secants[i]))
    return slopes


@compiled
def monotone_cubic(x: Floats, y: Floats, wanted: Floats) -> Floats:
    """A curve through the knots (x, y), at the `wanted` positions. It is straight beyond the ends."""
    slopes = _monotone_slopes(x, y)
    values = np.empty(wanted.size)
    for k, at in enumerate(wanted):
        passed = count_before(x, at, True)
        i = max(passed - 1, 0)
        values[k] = y[i] + slopes[i] * (at - x[i])
        if 0 < passed < x.size:
            gap = x[i + 1] - x[i]
            secant = (y[i + 1] - y[i]) / gap
            u = (at - x[i]) / gap
            curving = (
                3 * secant - 2 * slopes[i] - slopes[i + 1] + u * (slopes[i] + slopes[i + 1] - 2 * secant)
            )
            values[k] += gap * u * u * curving
    return values
