"""A curve on the scales where it was smoothed, as a Taylor polynomial at each target."""

import math
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.sums.basis import basis_for
from streamsmooth.engine.curve import Curve
from streamsmooth.settings.estimator import Estimator


class Polynomials(NamedTuple):
    """Each is in the monomials of (x - target) / unit."""

    targets: Floats
    """(targets, axes)."""
    powers: Integers
    """(terms, axes), by rising total degree."""
    betas: Floats
    """(targets, terms), NaN where undetermined."""
    unit: Floats
    """The bandwidths."""

    def orders(self) -> Integers:
        """Each term's total degree."""
        return np.asarray(self.powers.sum(axis=1))

    def terms_at(self, chosen: Integers, x: Floats) -> Floats:
        """(rows, terms): each row's terms in the polynomial of its chosen target."""
        monomials = (((x - self.targets[chosen]) / self.unit)[:, None] ** self.powers).prod(axis=2)
        return np.where(monomials == 0, 0, monomials * self.betas[chosen])


def logarithms(settings: Estimator, rows: Floats) -> Floats:
    """A copy of (rows, axes) with each log axis on its scale."""
    logged = [field in settings.transform for field in settings.x]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(rows, out=rows.copy(), where=logged)


def stretch(settings: Estimator, rows: Floats) -> Floats:
    """What turns a density in the original units into one on the log axes' scales."""
    return np.asarray(rows.prod(axis=1, where=[field in settings.transform for field in settings.x]))


def polynomials_of(curve: Curve, settings: Estimator) -> Polynomials:
    """Undo the chain rule by which the engine reported a curve in the original units."""
    axes, rows = len(settings.x), np.column_stack(list(curve.points.values()))
    order = next(order for order in range(6) if math.comb(axes + order, axes) > len(curve.derivatives))
    powers = basis_for(np.zeros((axes, 4)), order, 0, corrected=False).powers
    names = [",".join(np.repeat(settings.x, exponents)) for exponents in powers[1:]]
    betas = np.column_stack([curve.band.value, *(curve.derivatives[name].value for name in names)])
    if curve.kind == "density":
        betas[:, 0] *= stretch(settings, rows)
    elif curve.y in settings.transform:
        betas[:, 1:] /= betas[:, :1]
        betas[:, 0] = np.log(betas[:, 0])
    for axis, field in enumerate(settings.x):
        if field in settings.transform:
            betas = _by_logarithm(betas, powers, axis, rows[:, axis])
    unit = np.array([curve.bandwidth[field] or 1.0 for field in settings.x])
    factorials = np.array([math.prod(map(math.factorial, exponents)) for exponents in powers.tolist()])
    return Polynomials(
        logarithms(settings, rows), powers, betas * (unit**powers).prod(axis=1) / factorials, unit
    )


def _by_logarithm(derivatives: Floats, powers: Integers, axis: int, x: Floats) -> Floats:
    """(d / d log x)^k = sum over j of S(k, j) x^j (d / dx)^j, with Stirling's numbers of the second kind."""
    others, found = np.delete(powers, axis, axis=1), derivatives.copy()
    for term, k in enumerate(powers[:, axis].tolist()):
        if k:
            kin = (others == others[term]).all(axis=1) & (powers[:, axis] > 0) & (powers[:, axis] <= k)
            j = powers[kin, axis]
            found[:, term] = (derivatives[:, kin] * x[:, None] ** j) @ [
                _stirling(k, each) for each in j.tolist()
            ]
    return found


def _stirling(k: int, j: int) -> int:
    return 1 if j in (1, k) else j * _stirling(k - 1, j) + _stirling(k - 1, j - 1)
