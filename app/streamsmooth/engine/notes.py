"""The short codes that tell a curve's reader what is unusual about it."""

import numpy as np

from streamsmooth.core.fits import Fits
from streamsmooth.core.profiles import Profile
from streamsmooth.engine.retargeting import half_widths
from streamsmooth.engine.stream import Stream


def _is_coarse(stream: Stream, profiles: list[Profile]) -> bool:
    """Whether most observations lie between targets that are further apart than the kernel's half-width."""
    widths = half_widths(stream, stream.usual_bandwidth())
    for axis, (along, profile) in enumerate(zip(stream.positions(), profiles, strict=True)):
        if along.size > 1 and not stream.header["on_values"][axis]:
            wide = np.diff(along)[np.searchsorted(along[1:-1], profile.positions)] > widths[axis]
            if profile.counts[wide].sum() > profile.counts.sum() / 2:
                return True
    return False


def _is_collinear(stream: Stream, fits: Fits) -> bool:
    """Whether most targets with plenty of observations still have no value."""
    plenty = fits.effective_count > 10 * stream.basis.terms
    return stream.basis.axes > 1 and 2 * int(np.isnan(fits.value[0, plenty]).sum()) > int(plenty.sum())


def notes_on(stream: Stream, fits: Fits, profiles: list[Profile]) -> list[str]:
    """The notes of a completed stream."""
    notes = {
        "warming-up": stream.design.automatic and stream.count < stream.design.warmup,
        "no-spread": not all(profile.range for profile in profiles),
        "discrete": any(profile.discrete for profile in profiles),
        "collinear": _is_collinear(stream, fits),
        "coarse-grid": stream.design.targets is None and _is_coarse(stream, profiles),
    }
    return [note for note, applies in notes.items() if applies]
