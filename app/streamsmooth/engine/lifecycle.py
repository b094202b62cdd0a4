"""A stream's life: it holds its warm-up, settles, and is visited at set counts to adapt to its data.

Every step depends on the stream's own observations alone, so a replay repeats it exactly.
"""

import numpy as np

from streamsmooth.core.batches import fold_held
from streamsmooth.core.forgetting import age
from streamsmooth.core.state import HELD_AT, is_watched, young_size
from streamsmooth.core.summary import summarise
from streamsmooth.core.targets import Mesh
from streamsmooth.core.windows import block_end, end_block, fold_windows, is_served
from streamsmooth.engine import bandwidths, retargeting, watching
from streamsmooth.engine.stream import Stream

_NEVER = np.iinfo(np.int64).max


def attend(stream: Stream) -> Stream:
    """Make room in a stream that is full. Returns it, or its larger replacement."""
    if stream.count < stream.design.warmup and not stream.header["settled"]:
        return _grown(stream)
    if not stream.header["settled"]:
        stream = _settled(stream)
        before = stream.mesh
    else:
        before = Mesh(stream.mesh.positions.copy(), stream.mesh.sizes.copy())
        _finish_window(stream)
    if is_watched(stream.layout):
        watching.follow(stream, before)
    if stream.design.schedule:  # only the start of the watch calls for a visit
        warmup = stream.design.settings.warmup
        stream.header["next_visit"] = (
            warmup if is_watched(stream.layout) and stream.count < warmup else _NEVER
        )
    return stream


def _grown(young: Stream) -> Stream:
    room = min(4 * young.count, young.design.warmup)
    stream = young.resized(HELD_AT + young.held.size).resized(young_size(young.layout, room))
    stream.header["room"] = room
    stream.times[:] = young.times
    return stream


def completed(stream: Stream) -> Stream:
    """A copy with every observation folded in and every block scored, from which to read estimates."""
    if stream.header["settled"]:
        stream = stream.resized(stream.layout.size)
        stream.header["next_visit"] = stream.header["next_choice"] = _NEVER
        _finish_window(stream)
    else:
        stream = _settled(stream)
    if stream.header["open_weight"]:
        end_block(stream.state, stream.basis, stream.layout)
    return stream


def _settled(young: Stream) -> Stream:
    """Choose a first bandwidth and targets from the held observations, and fold them in."""
    design, rows = young.design, young.held.copy()
    stream = young.resized(HELD_AT).resized(design.layout.size)
    header, window = stream.header, design.settings.window
    header["held"], header["room"], header["settled"] = 0, window, 1
    worth = age(stream.state, stream.basis, stream.layout, len(rows), young.times)
    header["block_end"] = block_end(header, stream.layout)
    if design.basis.regression:
        header["y_centre"] = np.partition(rows[:, -1], len(rows) // 2)[len(rows) // 2]
        rows[:, -1] -= header["y_centre"]
    profiles = []
    if design.layout.anchors:
        summarise(stream.summary, rows, worth)
        # A cell's mean falls short of its furthest observation, and the targets must reach that too.
        profiles = stream.profiles(rows if design.schedule else None)
    if design.schedule:
        stream.by_axis("scale")[:], header["rate"] = design.schedule.scale, design.schedule.rate
    else:
        if design.settings.bandwidth == "per-window":
            for start in range(0, len(rows) - window + 1, window):
                bandwidths.choose_from_window(stream, rows[start : start + window])
        if not header["choices"]:
            bandwidths.choose_from_all(stream, profiles)
        stream.by_axis("scale")[:] = bandwidths.batch_bandwidth(stream)
    h = stream.by_axis("scale") * float(window) ** -header["rate"]
    stream.by_axis("unit")[:] = stream.by_axis("bandwidth")[:] = h
    retargeting.lay_out(stream, retargeting.plan(stream, profiles, h))
    fold_windows(stream.state, stream.basis, stream.layout, rows, worth)
    if not design.schedule:
        _look_ahead(stream, chose=True)
    return stream


def _finish_window(stream: Stream) -> None:
    design, header = stream.design, stream.header
    served = is_served(stream.state, stream.basis, stream.layout)
    if not served:
        retargeting.move(
            stream, retargeting.plan(stream, stream.profiles(stream.held), stream.by_axis("bandwidth"))
        )
    per_window = design.settings.bandwidth == "per-window"
    if per_window and header["held"] == design.settings.window:
        bandwidths.choose_from_window(stream, stream.held)
        bandwidths.schedule_ahead(stream)
    fold_held(stream.state, stream.basis, stream.layout)
    if design.schedule or (served and stream.count < header["next_visit"]):
        return
    profiles = stream.profiles()
    choosing = not per_window and (
        stream.count >= header["next_choice"] or bandwidths.has_outgrown(stream, profiles)
    )
    if choosing:
        bandwidths.choose_from_all(stream, profiles)
    bandwidths.note_resolution(stream, profiles)
    if (choosing or per_window) and (h := bandwidths.rebuilding_bandwidth(stream)) is not None:
        retargeting.rebuild(stream, retargeting.plan(stream, profiles, h), h)
    elif design.targets is None:
        retargeting.move(stream, retargeting.plan(stream, profiles, stream.usual_bandwidth()))
    _look_ahead(stream, chose=choosing)


def _look_ahead(stream: Stream, chose: bool) -> None:
    """Set the count of the next visit, and the bandwidths until then."""
    header, count = stream.header, stream.count
    bandwidths.schedule_ahead(stream)
    if chose:
        header["next_choice"] = bandwidths.next_choice(stream)
    if stream.design.settings.bandwidth == "per-window":
        header["next_visit"] = 0
    else:
        header["next_visit"] = min(header["next_choice"], count + max(int(stream.effective_size) // 16, 5000))
