"""A stream's life: it holds its warm-up, settles, and is visited at set counts to adapt to its data."""

import math

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core import reviews
from streamsmooth.core.bandwidth import density, regression
from streamsmooth.core.bandwidth.policy import search_start_of
from streamsmooth.core.state.layout import HELD_AT, is_watched, usual_weight, young_size
from streamsmooth.core.summary.adding import summarise
from streamsmooth.core.sums.windows import end_block
from streamsmooth.engine import monitoring
from streamsmooth.engine.design import GivenTargets
from streamsmooth.engine.stream import Stream

_NEVER = np.iinfo(np.int64).max
_NOTHING = np.empty(0)


def attend(stream: Stream) -> Stream:
    """Make room in a stream that is full. Returns it, or its larger replacement."""
    settled, watched = stream.header["settled"], is_watched(stream.layout)
    if not settled and stream.count < stream.design.warmup:
        return _grown(stream)
    if not settled:
        stream = _settled(stream)
    before = stream.mesh.copy() if watched else None
    if settled:
        _finish_window(stream)
    if before is not None:
        monitoring.follow(stream, before)
    if stream.design.schedule:  # only the start of the watch calls for a visit
        warmup = stream.design.settings.warmup
        stream.header["next_visit"] = warmup if watched and stream.count < warmup else _NEVER
    return stream


def _grown(young: Stream) -> Stream:
    room = min(4 * young.count, young.design.warmup)
    stream = young.resized(young_size(young.layout, room), HELD_AT + young.count * young.layout.columns)
    stream.header["room"] = room
    if young.layout.rules.timed:
        stream.times[:] = young.times
    return stream


def completed(stream: Stream) -> Stream:
    """A copy with every observation folded in and every block scored, from which to read estimates."""
    if stream.header["settled"]:
        stream = stream.resized(stream.layout.size, stream.layout.size)
        stream.header["next_visit"] = stream.header["next_choice"] = _NEVER
        _finish_window(stream)
    else:
        stream = _settled(stream)
    if stream.header["open_weight"]:
        end_block(stream.state, stream.basis, stream.layout)
    return stream


def _settled(young: Stream) -> Stream:
    """Choose a first bandwidth and targets from the held observations, and fold them in."""
    design, stream, window = (
        young.design,
        young.resized(young.layout.size, HELD_AT),
        young.layout.rules.window,
    )
    warmup = rows, _ = reviews.summarise_warmup(stream.state, young.state, stream.basis, stream.layout)
    if design.targets:
        _place(stream, design.targets)
    if design.schedule:
        stream.by_axis("scale")[:], stream.header["rate"] = design.schedule.scale, design.schedule.rate
    elif design.policy.per_window:
        for start in range(0, len(rows) - window + 1, window):
            _choose_from_window(stream, rows[start : start + window])
    found = _NOTHING if design.schedule or stream.header["choices"] else _search(stream)
    reviews.settle(*stream.parts, warmup, found)
    return stream


def _place(stream: Stream, given: GivenTargets) -> None:
    for axis, along in enumerate(given.positions):
        stream.mesh.positions[axis, : along.size], stream.mesh.sizes[axis] = along, along.size
    stream.table[:, : stream.basis.axes] = given.tiles
    stream.by_axis("box")[:], stream.by_axis("served")[:] = given.box, [[-np.inf], [np.inf]]


def _finish_window(stream: Stream) -> None:
    if stream.design.policy.per_window and stream.header["held"] == stream.layout.rules.window:
        _choose_from_window(stream, stream.held)
    header, chooses = stream.header, stream.design.settings.bandwidth == "auto"
    checking = (
        chooses and stream.basis.regression and header["next_visit"] <= stream.count < header["next_choice"]
    )
    if reviews.finish_window(*stream.parts) or (checking and regression.predicts_worse(*stream.parts)):
        reviews.adapt(*stream.parts, _search(stream))


def _search(stream: Stream) -> Floats:
    """The best batch bandwidths for the stream's summary, for the kernel that chooses."""
    if stream.basis.regression:
        return regression.choose(*stream.parts)
    last, scan = search_start_of(*stream.parts)
    start, worth = None if scan else last, 1 / usual_weight(stream.header)
    return density.choose(stream.summary, stream.profiles(), stream.basis.walls, start, worth)


def _choose_from_window(stream: Stream, rows: Floats) -> None:
    """Bandwidth 1 of the regression paper: average the choices from single windows."""
    window, policy = Stream.new(stream.design).resized(stream.layout.size, HELD_AT), stream.design.policy
    summarise(window.summary, rows, np.empty((0, 2)))
    window.header["mass"] = window.header["mass_squares"] = len(rows)
    if all(profile.range for profile in window.profiles()):
        stream.header["choices"] += 1
        latest = np.log(_search(window) * policy.conversion) + policy.rate * math.log(len(rows))
        stream.by_axis("chosen")[:] += (latest - stream.by_axis("chosen")) / stream.header["choices"]
