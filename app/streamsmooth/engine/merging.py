"""Adds one stream's sums to another's. Both have the same explicit targets, and no half-life."""

import numpy as np

from streamsmooth.core.summary.adding import absorb
from streamsmooth.core.summary.samples import sample_of
from streamsmooth.core.sums.windows import block_end
from streamsmooth.engine.lifecycle import completed
from streamsmooth.engine.stream import Stream


def _convert(other: Stream, stream: Stream) -> None:
    """Restate a regression's sums in the unit of x and the centre of y that another stream has."""
    basis, table = other.basis, other.table
    ratio, shift = (
        other.by_axis("unit") / stream.by_axis("unit"),
        other.header["y_centre"] - stream.header["y_centre"],
    )
    monomials, weight = (ratio**basis.powers).prod(axis=1), 1 / ratio.prod()
    sums, factors = table[:, basis.closed_row : basis.scored_row], np.empty(basis.sums)
    sums[:, basis.responses] += shift * sums[:, basis.pairs[0]]
    factors[basis.pairs], factors[basis.responses] = np.outer(monomials, monomials), monomials
    sums *= weight * factors[:, None]
    table[:, basis.scored_row] *= weight
    table[:, [basis.squares_row, basis.scored_row + 1]] *= weight**2
    table[:, basis.scores_row :] *= (
        weight**2 * np.outer(monomials, monomials)[np.tril_indices(len(monomials))][:, None]
    )
    other.summary.cells[:, :, -1] += shift


def merged(stream: Stream, other: Stream) -> Stream:
    """A stream that has the observations of both. Each one's unfinished window ends where it is."""
    stream, other = completed(stream), completed(other)
    header, axes = stream.header, stream.basis.axes
    if stream.basis.regression:
        _convert(other, stream)
    stream.table[:, axes:] += other.table[:, axes:]
    for field in ("folded", "mass", "mass_squares", "weight", "beyond", "log_bandwidths"):
        header[field] += other.header[field]
    header["time"] = max(header["time"], other.header["time"])
    header["block_end"] = block_end(header, stream.layout)
    if stream.layout.anchors:
        absorb(stream.summary, *sample_of(other.summary.cells, 1.0))
        stream.summary.joined[:] |= other.summary.joined
    header["next_visit"] = header["next_choice"] = 0
    return stream
