"""A curve between its targets, from the polynomials fitted at the surrounding ones.

The polynomials are blended linearly, with their terms of order k scaled by 1 - k / (degree + 1). That
makes the blend exact for one degree more than each polynomial has.
"""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.targets.mesh import Mesh, count_below
from streamsmooth.jit.decorators import compiled, inlined, portable


@inlined
def _brackets(mesh: Mesh, x: Floats) -> tuple[Integers, Floats]:
    """By row and axis: the position at or before x, short of the last, and how far x is towards the next."""
    shape = x.shape[0], mesh.sizes.size
    lefts = np.zeros(shape, np.int64)
    shares = np.zeros(shape)
    for axis, size in enumerate(mesh.sizes):
        if size > 1:
            for i, below in enumerate(count_below(mesh, axis, x, 0.0)):
                lefts[i, axis] = left = min(max(below - 1, 0), size - 2)
                start = mesh.positions[axis, left]
                shares[i, axis] = (x[i, axis] - start) / (mesh.positions[axis, left + 1] - start)
    return lefts, shares


@portable
def damping_of(powers: Integers) -> Floats:
    """The factor 1 - k / (degree + 1) of each term in the blend."""
    damping = np.zeros(powers.shape[0])
    for term in range(damping.size):
        for axis in range(powers.shape[1]):
            damping[term] += powers[term, axis]
    for term in range(damping.size):
        damping[term] = 1 - damping[term] / (damping[damping.size - 1] + 1)
    return damping


@compiled
def interpolate(mesh: Mesh, powers: Integers, betas: Floats, unit: Floats, x: Floats) -> Floats:
    """The curve at each row of x. `betas` is (targets, terms), for monomials of (x - target) / unit.

    The result is NaN where a target with any share in it has a NaN coefficient.
    """
    axes = powers.shape[1]
    terms = betas.shape[1]
    lefts, shares = _brackets(mesh, x)
    offsets = np.empty(axes)
    damping = damping_of(powers)
    values = np.zeros(x.shape[0])
    for i in range(x.shape[0]):
        for corner in range(1 << axes):
            target = 0
            share = 1.0
            for axis in range(axes):
                side = corner >> axis & 1
                index = min(lefts[i, axis] + side, mesh.sizes[axis] - 1)
                target = target * mesh.sizes[axis] + index
                share *= shares[i, axis] if side else 1 - shares[i, axis]
                offsets[axis] = (x[i, axis] - mesh.positions[axis, index]) / unit[axis]
            if not share:
                continue
            for term in range(terms):
                part = share * damping[term]
                for axis in range(axes):
                    for _ in range(powers[term, axis]):
                        part *= offsets[axis]
                values[i] += part * betas[target, term] if part else 0.0
    return values
