"""Block scores: a variance that holds for dependent observations, in bounded memory.

A stream is cut into ever longer blocks. When one ends, its score at a target is s = T_b - S_b beta,
with beta fitted to everything so far, and s s' is added to V. Like recursive residuals, these scores
are uncorrelated, but each is too small by the share of the fit that is its block's own. `scored` adds
up the weight that they do speak for, and V times (all weight / scored) estimates the variance of T.
"""

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.basis import Basis
from streamsmooth.core.compiling import compiled, inlined
from streamsmooth.core.lanes import LANES
from streamsmooth.core.solving import coefficients, factor, solve


@inlined
def unbiased_mass(basis: Basis, sums: Floats) -> float:
    """A density's sum under the fourth-order kernel K(u) (1 - sum of (u^2 / mu_2 - 1) / (kurtosis - 1))."""
    excess = 0.0
    for axis in range(1, basis.axes + 1):
        excess += sums[basis.pairs[axis, axis]] / basis.kernel_variance - sums[0]
    return float(sums[0] - excess / (basis.kernel_kurtosis - 1))


@inlined
def _own_share(basis: Basis, block: Floats, lower: Floats, leverage: Floats, column: Floats) -> float:
    """tr(A^2) / tr(A) for A = S^-1 S_b: how much of a block's score the fit absorbs."""
    terms = lower.shape[0]
    for i in range(terms):
        for j in range(terms):
            column[j] = block[basis.pairs[i, j]]
        solve(lower, terms, column)
        for j in range(terms):
            leverage[i, j] = column[j]
    trace = squared = 0.0
    for i in range(terms):
        trace += leverage[i, i]
        for j in range(terms):
            squared += leverage[i, j] * leverage[j, i]
    return min(squared / trace, 1.0) if trace > 0 else 1.0


@compiled
def close_block(
    table: Floats, targets: int, basis: Basis, scales: Floats, weight: float, total: float
) -> None:
    """Score the unfinished block at each target and move its sums to the finished ones.

    A density also needs the `weight` of the block's observations and the `total` of all, near or far.
    """
    terms = basis.powers.shape[0] if basis.regression else 1
    block, sums, beta, score = np.empty(basis.sums), np.empty(basis.sums), np.empty(terms), np.empty(terms)
    lower, leverage = np.empty((terms, terms)), np.empty((terms, terms))
    for target in range(targets):
        tile, lane = target // LANES, target % LANES
        if basis.regression and table[tile, basis.open_row, lane] == 0:
            continue
        for k in range(basis.sums):
            block[k] = table[tile, basis.open_row + k, lane]
            table[tile, basis.open_row + k, lane] = 0.0
            sums[k] = table[tile, basis.closed_row + k, lane] + block[k]
            table[tile, basis.closed_row + k, lane] = sums[k]
        if basis.regression:
            factor(basis, sums, scales, lower)
            scored = block[0] * (1 - _own_share(basis, block, lower, leverage, score))
            coefficients(basis, sums, lower, terms, beta)
            for i in range(terms):
                score[i] = block[basis.responses[i]]
                for j in range(terms):
                    score[i] -= block[basis.pairs[i, j]] * beta[j]
        else:
            share = weight / total if total else 1.0
            scored = weight * (1 - share)
            score[0] = unbiased_mass(basis, block) - unbiased_mass(basis, sums) * share
        table[tile, basis.scored_row, lane] += scored
        table[tile, basis.scored_row + 1, lane] += block[0] * block[0]
        for i in range(terms):
            for j in range(i + 1):
                table[tile, basis.scores_row + i * (i + 1) // 2 + j, lane] += score[i] * score[j]
