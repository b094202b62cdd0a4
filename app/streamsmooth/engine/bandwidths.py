"""When a stream's bandwidth is chosen, and how it falls between choices."""

import math

import numpy as np

from streamsmooth.core import density_bandwidth, kernels, regression_bandwidth
from streamsmooth.core.arrays import Floats
from streamsmooth.core.profiles import Profile
from streamsmooth.core.summary import summarise
from streamsmooth.engine.design import Design
from streamsmooth.engine.stream import Stream

GROWTH = 1.4
"""A bandwidth is chosen again when the count, or the range of the data, has grown by this factor."""
_FEWEST_BETWEEN = 2000
_SCAN_EVERY = 3
_MEMORY = 0.5
_AT_RESOLUTION = 1.1
_JUMP = math.log(2.5)
_TOO_WIDE, _TOO_NARROW = 1.3, 1.5


def _bias_order(design: Design) -> int:
    return kernels.bias_order(design.settings.degree)


def rate_of(design: Design) -> float:
    """The best bandwidth for n observations falls as n ** -rate."""
    return 1 / (design.basis.axes + 2 * _bias_order(design))


def _recursive_factor(design: Design) -> float:
    """How much narrower than the best batch bandwidth the latest must be, as the earlier were wider."""
    rate = rate_of(design)
    return float(((1 - _bias_order(design) * rate) ** 2 / (1 + design.basis.axes * rate)) ** rate)


def _conversion(stream: Stream) -> float:
    """From a bandwidth of the kernel that chooses, to one of the stream's own that smooths as much."""
    axes, degree = stream.basis.axes, stream.design.settings.degree
    ours, theirs = (
        kernels.canonical_bandwidth(k, degree, axes)
        for k in (stream.basis.kernel, stream.design.choosing.kernel)
    )
    return ours / theirs


def _choose(stream: Stream, profiles: list[Profile], last: Floats | None, scan: bool) -> Floats:
    """The logs of the best batch bandwidths for the stream's summary."""
    conversion = math.log(_conversion(stream))
    last = None if last is None else last - conversion
    if stream.basis.regression:
        h = regression_bandwidth.choose(stream.summary, profiles, stream.design.choosing, last, scan)
    else:
        h = density_bandwidth.choose(
            stream.summary, profiles, stream.basis.walls, None if scan else last, 1 / stream.usual_weight
        )
    return np.asarray(np.log(h) + conversion)


def note_resolution(stream: Stream, profiles: list[Profile]) -> None:
    """Record the least bandwidths at which the summary's cells can stand for their observations."""
    gaps = (
        regression_bandwidth if stream.basis.regression else density_bandwidth
    ).RESOLUTION * stream.summary.joined
    stream.by_axis("resolution")[:] = (
        gaps * _conversion(stream) * np.array([profile.gap for profile in profiles])
    )


def choose_from_all(stream: Stream, profiles: list[Profile]) -> None:
    """Bandwidth 2 of the regression paper: choose from all observations so far, through the summary."""
    header, chosen, ranges = stream.header, stream.by_axis("chosen"), [profile.range for profile in profiles]
    shrinking = rate_of(stream.design) * math.log(stream.effective_size)
    afresh = has_outgrown(stream, profiles) or not header["choices"]
    scan = header["choices"] % _SCAN_EVERY == 0
    latest = _choose(stream, profiles, None if afresh else chosen - shrinking, scan) + shrinking
    note_resolution(stream, profiles)
    if not afresh:  # where the summary can show nothing finer, the power law goes on from the last choice
        unresolved = np.exp(latest - shrinking) < _AT_RESOLUTION * stream.by_axis("resolution")
        latest = np.where(unresolved, np.minimum(latest, chosen), latest)
    if stream.basis.regression and not afresh:
        # Cross-validation is noisy, so its choices are averaged, unless it has found much finer detail.
        averaged = _MEMORY * chosen + (1 - _MEMORY) * np.minimum(latest, chosen + _JUMP)
        latest = np.where(latest < chosen - _JUMP, latest, averaged)
    chosen[:] = latest
    stream.by_axis("chosen_range")[:] = ranges
    header["choices"] += 1


def choose_from_window(stream: Stream, rows: Floats) -> None:
    """Bandwidth 1 of the regression paper: average the choices from single windows."""
    window = Stream.new(stream.design).resized(stream.layout.size)
    summarise(window.summary, rows, np.empty((0, 2)))
    window.header["mass"] = window.header["mass_squares"] = len(rows)
    profiles, chosen = window.profiles(), stream.by_axis("chosen")
    if all(profile.range for profile in profiles):
        stream.header["choices"] += 1
        latest = _choose(window, profiles, None, scan=True) + rate_of(stream.design) * math.log(len(rows))
        chosen += (latest - chosen) / stream.header["choices"]


def next_choice(stream: Stream) -> int:
    """The count at which to choose again. A stream that forgets does so as often as it renews its memory."""
    return stream.count + int(min((GROWTH - 1) * stream.count, max(stream.effective_size, _FEWEST_BETWEEN)))


def has_outgrown(stream: Stream, profiles: list[Profile]) -> bool:
    """Whether the data now range much further than when the bandwidth was chosen."""
    return any(
        now.range > GROWTH * then for now, then in zip(profiles, stream.by_axis("chosen_range"), strict=True)
    )


def batch_bandwidth(stream: Stream) -> Floats:
    """The best bandwidth for folding the stream's observations all at once."""
    return np.asarray(np.exp(stream.by_axis("chosen")) * stream.effective_size ** -rate_of(stream.design))


def schedule_ahead(stream: Stream) -> None:
    """Let the coming windows follow the power law from the latest choice."""
    # Once forgetting holds the effective size steady, the earlier windows were no wider.
    factor = _recursive_factor(stream.design) ** (stream.effective_size / stream.count)
    stream.by_axis("scale")[:] = np.exp(stream.by_axis("chosen")) * factor
    stream.header["rate"] = rate_of(stream.design)


def rebuilding_bandwidth(stream: Stream) -> Floats | None:
    """The bandwidth with which to redo the sums, if theirs were far from the latest choice."""
    usual, best = stream.usual_bandwidth(), batch_bandwidth(stream)
    possible = np.maximum(best, stream.by_axis("resolution"))
    both_global = np.minimum(usual, best) > stream.by_axis("chosen_range")
    far_off = (usual > _TOO_WIDE * possible) | (usual * _TOO_NARROW < best)
    return possible if (far_off & ~both_global).any() else None
