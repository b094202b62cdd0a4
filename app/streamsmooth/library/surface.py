"""A curve's value anywhere, from what an event says of its targets."""

from functools import cached_property
from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.engine.curve import Curve
from streamsmooth.engine.observations import LARGEST_READING
from streamsmooth.library.grids import Grid
from streamsmooth.library.scales import logarithms, polynomials_of, stretch
from streamsmooth.library.scatter import Scatter
from streamsmooth.settings.estimator import Estimator

_ROUNDING = 1e-6  # bandwidths: a float32 still names its target
_NEAR = 0.5  # bandwidths, within which a target's own polynomial serves
_KERNEL_REACH = 4  # bandwidths, for any kernel and the wider early windows
_WHOLE_MASS = 0.995


class Surface:
    """Blends the polynomials of the surrounding targets, or failing that follows the nearest one's."""

    def __init__(self, curve: Curve, settings: Estimator) -> None:
        self.curve, self._settings = curve, settings
        self._polynomials = polynomials_of(curve, settings)
        self._periods = [settings.period.get(field) for field in settings.x]

    def at(self, rows: Floats) -> Floats:
        """The value at each of (rows, axes), in the original units."""
        settings, values = self._settings, np.full(len(rows), np.nan)
        if np.isnan(self.curve.band.value).all():
            return values
        x, density = logarithms(settings, rows), self.curve.kind == "density"
        outside = ~(abs(x) <= 10 * LARGEST_READING).all(axis=1)  # far beyond any data, and would overflow
        for field, (least, most) in settings.bounds.items():
            along = rows[:, settings.x.index(field)]
            outside |= (along < least) | (along > most)
        found = self._on_scale(x[~outside])
        if density:
            values[outside & ~np.isnan(rows).any(axis=1)] = 0
            found /= stretch(settings, rows[~outside])
        values[~outside] = np.exp(found) if self.curve.y in settings.transform else found
        return values

    def _on_scale(self, x: Floats) -> Floats:
        starts = self._polynomials.targets.min(axis=0)
        for axis, period in enumerate(self._periods):
            if period:
                x[:, axis] = starts[axis] + np.mod(x[:, axis] - starts[axis], period)
        values = self._targets.blend(x)
        if (unknown := np.isnan(values)).any():
            values[unknown] = self._from_nearest(x[unknown])
        if self.curve.mass_outside == 0 and (unknown := np.isnan(values)).any():
            values[unknown] = self._beyond(x[unknown])
        return values

    @cached_property
    def _targets(self) -> Grid | Scatter:
        return Grid.of(self._polynomials, self.curve, self._periods) or Scatter(self._polynomials, self.curve)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._polynomials.targets / self._polynomials.unit)

    def _from_nearest(self, x: Floats) -> Floats:
        """The outermost observations lie a little past the last target that has a value."""
        polynomials = self._polynomials
        distance, nearest = self._tree.query(x / polynomials.unit, p=np.inf, distance_upper_bound=_NEAR)
        nearest = np.where(np.isfinite(distance), nearest, 0)
        flat = np.array([width is None for width in self.curve.bandwidth.values()])
        # An axis with one value has no bandwidth to measure rounding by.
        target = polynomials.targets[nearest]
        distance[~np.isclose(x[:, flat], target[:, flat], rtol=1e-7, atol=0).all(axis=1)] = np.inf
        values = np.where(distance <= _ROUNDING, polynomials.betas[nearest, 0], np.nan)
        if len(polynomials.powers) > 1:
            step = self._tree.query(target / polynomials.unit, k=[2], p=np.inf)[0][:, 0]
            near = np.isnan(values) & (distance < step / 2)
            values[near] = polynomials.terms_at(nearest[near], x[near]).sum(axis=1)
        return values

    def _beyond(self, x: Floats) -> Floats:
        """0 past targets that enclose every observation, unless kernels may still spill over that far."""
        targets, unit = self._polynomials.targets, self._polynomials.unit
        edge = x.clip(targets.min(axis=0), targets.max(axis=0))
        distance = abs((x - edge) / unit).max(axis=1)
        spent = (self._targets.blend(edge) == 0) | (distance > _KERNEL_REACH)
        if isinstance(self._targets, Grid) and abs(self._targets.integral() - 1) < 1 - _WHOLE_MASS:
            spent[:] = True
        return np.where((distance > 0) & spent, 0.0, np.nan)
