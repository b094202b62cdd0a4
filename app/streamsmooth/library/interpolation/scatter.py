"""Interpolation among scattered targets, over the simplices of their Delaunay triangulation."""

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.core.targets.interpolation import damping_of
from streamsmooth.engine.curve import Curve
from streamsmooth.library.interpolation import gaps
from streamsmooth.library.interpolation.polynomials import Polynomials

_FLAT = 1e-7
"""How far, in bandwidths, rounding may leave a point off the line or plane that holds all the targets."""


class Scatter:
    """A curve's polynomials at targets that form no grid, and which may all lie on one line or plane."""

    def __init__(self, polynomials: Polynomials, curve: Curve) -> None:
        from scipy.spatial import Delaunay

        self._polynomials = polynomials
        self._curve = curve
        self._centre = polynomials.targets.mean(axis=0)
        scaled = (polynomials.targets - self._centre) / polynomials.unit
        # The triangulation needs coordinates in which the targets are not flat.
        directions = np.linalg.svd(scaled, full_matrices=False).Vh
        self._directions = directions[abs(scaled @ directions.T).max(axis=0) > _FLAT]
        self._points = scaled @ self._directions.T
        self._triangulation = Delaunay(self._points) if len(self._directions) > 1 else None

    def blend(self, x: Floats) -> Floats:
        """The value at each row of x, from the polynomials at the corners of its simplex.

        It is NaN outside the targets' hull, in a gap, and in a simplex with a corner that has no value.
        """
        polynomials = self._polynomials
        scaled = (x - self._centre) / polynomials.unit
        projected = scaled @ self._directions.T
        corners, shares = self._locate(projected)
        terms = np.zeros((len(x), len(polynomials.powers)))
        for corner, share in zip(corners.T, shares.T, strict=True):
            terms += share[:, None] * polynomials.terms_at(corner, x)
        orders = polynomials.orders()
        values = np.full(len(x), np.nan)
        for order in range(orders[-1], -1, -1):  # A null derivative leaves the orders below it.
            kept = orders <= order
            blended = terms[:, kept] @ damping_of(polynomials.powers[kept])
            values = np.where(np.isnan(values), blended, values)
        width = np.ptp(self._points[corners], axis=1).max(axis=1, initial=0)
        in_gap = gaps.cannot_be_filled(self._curve, width, self._curve.effective_count[corners].min(axis=1))
        off_plane = abs(scaled - projected @ self._directions).max(axis=1) > _FLAT
        in_hull = (shares >= -_FLAT).all(axis=1)
        return np.where(in_hull & ~in_gap & ~off_plane, values, np.nan)

    def _locate(self, x: Floats) -> tuple[Integers, Floats]:
        """Each row's corners, and its barycentric coordinates, some of them negative if it is outside."""
        if self._triangulation is None:
            along, first = np.unique(self._points, return_index=True)
            right = np.searchsorted(along, x[:, 0]).clip(1, along.size - 1)
            share = (x[:, 0] - along[right - 1]) / (along[right] - along[right - 1])
            return np.column_stack([first[right - 1], first[right]]), np.column_stack([1 - share, share])
        simplex = self._triangulation.find_simplex(x, tol=_FLAT)
        maps = self._triangulation.transform[simplex]
        shares = np.einsum("rij,rj->ri", maps[:, :-1], x - maps[:, -1])
        return self._triangulation.simplices[simplex], np.column_stack([shares, 1 - shares.sum(axis=1)])
