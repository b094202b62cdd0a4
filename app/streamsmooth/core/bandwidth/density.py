"""Chooses a density's bandwidths from the summary, by solving the plug-in equation.

With psi_ab the integral of f_aa f_bb, the asymptotic error of a Gaussian product kernel is

    (4 pi)^(-d/2) / (n prod h) + sum of h_a^2 h_b^2 psi_ab / 4

As Sheather and Jones do, psi is estimated with a pilot bandwidth that is tied to h itself, so no overall
scale of the data comes in and narrow modes are found.
"""

import functools
import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.bandwidth.policy import DENSITY_RESOLUTION
from streamsmooth.core.summary.cells import Summary, by_weight
from streamsmooth.core.summary.profiles import Profile
from streamsmooth.core.sums.boundaries import PERIOD, has_images, with_images
from streamsmooth.core.sums.weights import SQUARE, WEIGHT
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.indices import index_from

# The Gaussian's derivatives of order 0, 2 and 4 are tabulated, and interpolated linearly.
_REACH = 6  # deviations, beyond which the fourth is below 1e-5 of its peak
_STEPS = 256  # in a deviation
_U = np.arange(_REACH * _STEPS + 2) / _STEPS
_BELL = np.exp(-(_U**2) / 2) / math.sqrt(2 * math.pi)
_DERIVATIVES = {0: _BELL, 2: (_U**2 - 1) * _BELL, 4: (_U**4 - 6 * _U**2 + 3) * _BELL}

_ROUNDED = 1.5  # in gaps, the least bandwidth for rounded values, whose counts are uneven
_ATOMIC = 0.2  # in gaps: this keeps a few far values apart, each with its own mass
_OVERSMOOTHED = 1.1  # times the normal reference: by Terrell's bound, no density wants more
_ATOM_EXCESS = 4  # times the most of its three neighbours on each side, beyond which a value is an atom
_CELLS_IN_A_PILOT = 6  # finer cells change psi by less than its own error
_NEGLIGIBLE = 1e-30  # in place of 0, for a mass or a roughness that will be divided by
_BALANCING_ROUNDS = 8  # each about halves the imbalance between the axes
_MOST_ROUNDS = 30  # of the plug-in equation, which usually takes under ten
_CONVERGED = 0.01  # a relative change in the bandwidth that no estimate would show


@compiled
def _smooth_along(shares: Floats, positions: Floats, curve: Floats) -> Floats:
    """Convolve the middle axis of `shares` with a tabulated even function of the distance in positions."""
    smoothed = np.zeros(shares.shape)
    for i in range(positions.size):
        for j in range(i, positions.size):
            steps = (positions[j] - positions[i]) * _STEPS
            if steps >= _REACH * _STEPS:
                break
            step = index_from(steps, curve.size - 1)
            height = (curve[step] + (steps - step) * (curve[step + 1] - curve[step])) * (
                0.5 if i == j else 1.0
            )
            for before in range(shares.shape[0]):
                for after in range(shares.shape[2]):
                    smoothed[before, i, after] += height * shares[before, j, after]
                    smoothed[before, j, after] += height * shares[before, i, after]
    return smoothed


def _coarsened(shares: Floats, positions: list[Floats]) -> tuple[Floats, list[Floats]]:
    """Join the cells that the pilot cannot tell apart, since the cost grows as the square of their number."""
    centres = []
    for axis, along in enumerate(positions):
        firsts = np.flatnonzero(np.diff(np.floor(along * _CELLS_IN_A_PILOT), prepend=-np.inf))
        masses = _along(shares, axis).ravel() + _NEGLIGIBLE
        means = np.add.reduceat(masses * along, firsts) / np.add.reduceat(masses, firsts)
        centres.append(np.maximum.accumulate(means))  # rounding can swap the means of far neighbours
        shares = np.add.reduceat(shares, firsts, axis=axis)
    return shares, centres


def _along(counts: Floats, axis: int) -> Floats:
    """Counts summed over every axis but one, with all dimensions kept."""
    return np.asarray(
        counts.sum(axis=tuple(other for other in range(counts.ndim) if other != axis), keepdims=True)
    )


def _roughness(shares: Floats, positions: list[Floats], boundaries: Floats) -> Floats:
    """The matrix psi, with each axis and its boundaries measured in its pilot bandwidth."""
    axes = len(positions)
    imaged = shares
    for axis in filter(functools.partial(has_images, boundaries), range(axes)):
        cells = np.column_stack([positions[axis], np.arange(positions[axis].size)])
        cells, _ = with_images(cells, np.empty((0, 2)), boundaries[axis : axis + 1], 0, float(_REACH))
        cells = cells[np.argsort(cells[:, 0])]
        origins = cells[:, 1].astype(int)
        own = cells[:, 0] == positions[axis][origins]
        own = own / np.bincount(origins, own)[origins]  # a cell on a mirror is its own image
        imaged = imaged.take(origins, axis)
        positions[axis] = cells[:, 0].copy()
        shares = shares.take(origins, axis) * own.reshape((-1,) + (1,) * (axes - 1 - axis))
    psi = np.empty((axes, axes))
    for a in range(axes):
        for b in range(a + 1):
            smoothed = imaged
            for axis, along in enumerate(positions):
                shaped = smoothed.reshape(math.prod(shares.shape[:axis]), along.size, -1)
                smoothed = _smooth_along(shaped, along, _DERIVATIVES[2 * (axis == a) + 2 * (axis == b)])
            psi[a, b] = psi[b, a] = max(float(shares.ravel() @ smoothed.ravel()), _NEGLIGIBLE * (a == b))
    return psi


def _balance(psi: Floats, count: float) -> Floats:
    """The bandwidths with the least asymptotic error: there each axis has an equal part in the bias."""
    axes = len(psi)
    squares = psi.diagonal() ** -0.5
    if axes > 1:
        for _ in range(_BALANCING_ROUNDS):
            squares = np.sqrt(squares / (psi @ squares))
    bias = squares @ psi @ squares
    variance = (4 * math.pi) ** (-axes / 2) / math.sqrt(squares.prod())
    return np.asarray(np.sqrt(squares) * (axes * variance / (count * bias)) ** (1 / (axes + 4)))


def _without_atoms(counts: Floats) -> Floats:
    """Cut down a value that is repeated far more often than its neighbours: no bandwidth suits it."""
    for axis in range(counts.ndim):
        along = _along(counts, axis)
        padded = np.concatenate([np.zeros(3), along.ravel(), np.zeros(3)])
        neighbours = np.max([padded[shift : shift + along.size] for shift in (0, 1, 2, 4, 5, 6)], axis=0)
        most = np.maximum(_ATOM_EXCESS * neighbours, 1).reshape(along.shape)
        counts = counts * np.minimum(1, most / along.clip(min=1))
    return counts


def choose(
    summary: Summary,
    profiles: list[Profile],
    boundaries: Floats,
    start: Floats | None,
    observations_per_weight: float,
) -> Floats:
    """A Gaussian kernel's bandwidths, sought from the logs in `start` or else from the widest."""
    axes, capacity = summary.anchors.shape
    counts = by_weight(summary)[:, :, 0].sum(axis=0)
    counts = counts.reshape((capacity,) * axes)[tuple(map(slice, summary.sizes))]
    if summary.weights.size:  # in effective observations, which allow for forgetting too
        counts = counts * (summary.weights[..., WEIGHT].sum() / summary.weights[..., SQUARE].sum())
        observations_per_weight = 1.0
    counts = _without_atoms(counts)
    shares = counts / counts.sum()
    count = observations_per_weight * float(counts.sum())
    # The best bandwidth and the best pilot for a normal distribution, in its deviations.
    normal = (4 / ((axes + 2) * count)) ** (1 / (axes + 4))
    pilot = math.sqrt(2) * (2 / ((axes + 4) * count)) ** (1 / (axes + 6))
    gaps = np.array([profile.gap or 1 for profile in profiles])
    atomic = np.array([profile.atomic for profile in profiles])
    rounded = (summary.merged == 0) & (count > 2 * summary.sizes)
    least = np.where(atomic, _ATOMIC, np.where(rounded, _ROUNDED, DENSITY_RESOLUTION)) * gaps
    oversmoothed = [_OVERSMOOTHED * normal * profile.deviation for profile in profiles]
    most = np.where(atomic, least, np.maximum(oversmoothed, least))
    h = most if start is None else np.exp(start).clip(least, most)
    anchors = [summary.anchors[axis, :size] for axis, size in enumerate(summary.sizes)]
    middles = np.array([along[along.size // 2] for along in anchors])
    boundaries = np.where(np.arange(boundaries.shape[1]) == PERIOD, boundaries, boundaries - middles[:, None])
    for _ in range(_MOST_ROUNDS):
        g = np.maximum(h * pilot / normal, gaps)
        last = h
        positions = [(along - middles[axis]) / g[axis] for axis, along in enumerate(anchors)]
        psi = _roughness(*_coarsened(shares, positions), boundaries / g[:, None])
        h = (g * _balance(psi, count)).clip(least, most)
        if abs(h / last - 1).max() < _CONVERGED:
            break
    return h
