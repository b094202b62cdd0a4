"""Reads estimates and their standard errors out of a table whose blocks are all closed."""

from typing import NamedTuple

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.lanes import LANES
from streamsmooth.core.scores import unbiased_mass
from streamsmooth.core.solving import blank_undetermined, coefficients, factor, solve

_FEWEST_BLOCKS, _FEWEST_OBSERVATIONS = 2, 4
_LEAST_SCORED_SHARE = 0.05
_LEVERAGE_IN_BLOCKS = 0.6  # found by simulation, to hold the level at the edges of two axes


class Fits(NamedTuple):
    """By term and target, or by target alone. NaN is what the data do not determine."""

    value: Floats
    centre: Floats
    """The bias-corrected estimate, which the interval surrounds."""
    stderr: Floats
    blocks: Floats
    """The effective number of blocks behind the standard error."""
    effective_count: Floats
    leverage: Floats
    """About the variance of a fitted value, over that of one observation."""


def blank_fits(terms: int, targets: int) -> Fits:
    """Room for the results, with nothing determined."""
    by_term = np.full((3, terms, targets), np.nan)
    return Fits(*by_term, *np.zeros((3, targets)))


@inlined
def _gather(table: Floats, target: int, basis: Basis, sums: Floats, fits: Fits) -> None:
    tile, lane = target // LANES, target % LANES
    for k in range(basis.sums):
        sums[k] = table[tile, basis.closed_row + k, lane]
    if table[tile, basis.squares_row, lane] > 0:
        fits.effective_count[target] = sums[0] * sums[0] / table[tile, basis.squares_row, lane]
        fits.blocks[target] = sums[0] * sums[0] / table[tile, basis.scored_row + 1, lane]


@inlined
def _leverage(lower: Floats, terms: int, weight: float, column: Floats) -> float:
    """About the variance of the fitted value over that of one observation, which has this weight."""
    for k in range(terms):
        column[k] = k == 0
    solve(lower, terms, column)
    return float(column[0] * weight)


@compiled
def fit_regression(table: Floats, basis: Basis, scales: Floats, contrasts: Floats, fits: Fits) -> None:
    """Write contrasts of beta = S^-1 T; and from the corrected fit, their centres and S^-1 V S^-1."""
    terms, reported = basis.powers.shape[0], fits.value.shape[0]
    sums, beta, column, lower = (
        np.empty(basis.sums),
        np.empty(terms),
        np.empty(terms),
        np.empty((terms, terms)),
    )
    for target in range(fits.blocks.size):
        _gather(table, target, basis, sums, fits)
        if fits.effective_count[target] == 0:
            continue
        factor(basis, sums, scales, lower)
        for size, out in ((basis.terms, fits.value), (terms, fits.centre)):
            coefficients(basis, sums, lower, size, beta)
            blank_undetermined(lower, size, scales, beta, column)
            for term in range(reported):
                out[term, target] = 0.0
                for k in range(reported):
                    out[term, target] += contrasts[term, k] * beta[k] if contrasts[term, k] else 0.0
        weight = sums[0] / fits.effective_count[target]
        fits.leverage[target] = _leverage(lower, basis.terms, weight, column)
        tile, lane = target // LANES, target % LANES
        scored = table[tile, basis.scored_row, lane] / sums[0]
        if (
            fits.blocks[target] < _FEWEST_BLOCKS
            or scored < _LEAST_SCORED_SHARE
            or fits.effective_count[target] < _FEWEST_OBSERVATIONS
        ):
            continue
        # Where a few observations decide the fit, the variance is as unsure as if the blocks were that few.
        leverage = _leverage(lower, terms, weight, column)
        fits.blocks[target] = 1 / (1 / fits.blocks[target] + _LEVERAGE_IN_BLOCKS * leverage)
        for term in range(reported):
            for k in range(terms):
                column[k] = contrasts[term, k] if k < reported else 0.0
            solve(lower, terms, column)
            variance = 0.0 * fits.centre[term, target]  # NaN along with the centre
            for i in range(terms):
                for j in range(i + 1):
                    entry = table[tile, basis.scores_row + i * (i + 1) // 2 + j, lane]
                    variance += (1 if i == j else 2) * column[i] * entry * column[j]
            fits.stderr[term, target] = np.sqrt(abs(variance) / scored)


@compiled
def fit_density(table: Floats, basis: Basis, total: float, fits: Fits) -> None:
    """Write each target's sum over the `total` weight of all observations."""
    sums = np.empty(basis.sums)
    for target in range(fits.blocks.size):
        _gather(table, target, basis, sums, fits)
        tile, lane = target // LANES, target % LANES
        fits.value[0, target] = sums[0] / total
        fits.centre[0, target] = unbiased_mass(basis, sums) / total
        scored = table[tile, basis.scored_row, lane] / total
        if scored >= _LEAST_SCORED_SHARE:
            fits.stderr[0, target] = np.sqrt(table[tile, basis.scores_row, lane] / scored) / total
