"""A regression's value on the line or plane to which collinear axes confine the data.

Hardly a target lies on it, so an event has little to say. But with z the monomials of x - target, z' beta
is the same for every solution of S beta = T if z is in the range of S: that is, if x is on the line.
"""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.inference.bands import MOST_LEVERAGE
from streamsmooth.core.inference.solving import rescaling
from streamsmooth.core.sums.basis import by_target
from streamsmooth.core.targets.support import near_data
from streamsmooth.engine.design import design_for
from streamsmooth.engine.domain import to_scale
from streamsmooth.engine.lifecycle import completed
from streamsmooth.engine.observations import LARGEST_READING
from streamsmooth.engine.storage import snapshots
from streamsmooth.engine.stream import Stream
from streamsmooth.library.fitted import STREAM, Fitted

_NULL = 1e-10  # of S's largest eigenvalue, which rounding alone could leave
_OFF_LINE = 1e-5  # bandwidths


def on_line(fitted: Fitted, rows: Floats) -> Floats:
    """The nearest target's polynomial at each row, and NaN where the data do not determine that."""
    settings = fitted.settings
    design = design_for(fitted.name, settings)
    stream = completed(snapshots.from_blocks(design, fitted.engine.snapshot(STREAM), fitted.name))
    with np.errstate(divide="ignore", invalid="ignore"):
        x = np.column_stack([to_scale(settings, *pair) for pair in zip(settings.x, rows.T, strict=True)])
    wanted, values = (abs(x) <= LARGEST_READING).all(axis=1), np.full(len(x), np.nan)
    for profile, along in zip(stream.profiles() if design.automatic else [], x.T, strict=False):
        wanted &= near_data(profile, along.copy(), 0.0)
    values[wanted] = _solved(stream, x[wanted]) + stream.header["y_centre"]
    return np.exp(values) if settings.y in settings.transform else values


def _solved(stream: Stream, x: Floats) -> Floats:
    from scipy.spatial import KDTree

    basis, h, terms = stream.basis, stream.by_axis("bandwidth"), stream.basis.terms
    table = by_target(stream.table, math.prod(stream.mesh.sizes.tolist()), slice(basis.scored_row)).T
    table = table[table[:, basis.squares_row] > 0]
    sums, scales = table[:, basis.closed_row :], rescaling(basis, h, stream.by_axis("unit"))[:terms]
    moments = sums[:, basis.pairs[:terms, :terms]] * np.outer(scales, scales)
    inverses = np.linalg.pinv(moments, _NULL, hermitian=True)
    distance, nearest = KDTree(table[:, : basis.axes] / h).query(x / h, p=np.inf)
    z = (((x - table[nearest, : basis.axes]) / h)[:, None] ** basis.powers[:terms]).prod(axis=2)
    weights = np.einsum("rij,rj->ri", inverses[nearest], z)
    off_line = abs(np.einsum("rij,rj->ri", moments[nearest], weights) - z).max(axis=1, initial=0)
    leverage = (weights * z).sum(axis=1) * (table[:, basis.squares_row] / sums[:, 0])[nearest]
    values = (weights * (sums[:, basis.responses[:terms]] * scales)[nearest]).sum(axis=1)
    return np.where((off_line <= _OFF_LINE) & (leverage <= MOST_LEVERAGE) & (distance <= 1), values, np.nan)
