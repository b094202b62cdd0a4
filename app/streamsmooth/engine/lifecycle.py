"""A stream's life: it holds its warm-up, settles, and is visited at set counts to adapt to its data.

Every step depends on the stream's own observations alone, so a replay repeats it exactly.
"""

import numpy as np

from streamsmooth.core.scores import SHORTEST_BLOCK
from streamsmooth.core.state import HELD_AT
from streamsmooth.core.summary import summarise
from streamsmooth.core.windows import end_block, fold_held, fold_windows, is_served
from streamsmooth.engine import bandwidths, retargeting
from streamsmooth.engine.stream import Stream

_NEVER = np.iinfo(np.int64).max


def attend(stream: Stream) -> Stream:
    """Make room in a stream that is full. Returns it, or its larger replacement."""
    if stream.header["settled"]:
        _finish_window(stream)
        return stream
    if stream.count == stream.design.warmup:
        return _settled(stream)
    room = min(4 * stream.count, stream.design.warmup)
    stream = stream.resized(HELD_AT + room * stream.layout.columns)
    stream.header["room"] = room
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
    header, window = stream.header, design.layout.window
    header["held"], header["room"], header["settled"], header["block_end"] = 0, window, 1, SHORTEST_BLOCK
    if design.basis.regression:
        header["y_centre"] = np.partition(rows[:, -1], len(rows) // 2)[len(rows) // 2]
        rows[:, -1] -= header["y_centre"]
    profiles = []
    if design.layout.anchors:
        summarise(stream.summary, rows)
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
        stream.by_axis("scale")[:] = bandwidths.batch_bandwidth(stream, len(rows))
    h = stream.by_axis("scale") * float(window) ** -header["rate"]
    stream.by_axis("unit")[:] = stream.by_axis("bandwidth")[:] = h
    retargeting.lay_out(stream, retargeting.plan(stream, profiles, h))
    fold_windows(stream.state, stream.basis, stream.layout, rows)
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
    if per_window and header["held"] == design.layout.window:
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
    if stream.design.schedule:
        header["next_visit"] = _NEVER
        return
    bandwidths.schedule_ahead(stream)
    if chose:
        header["next_choice"] = int(count * bandwidths.GROWTH)
    if stream.design.settings.bandwidth == "per-window":
        header["next_visit"] = 0
    else:
        header["next_visit"] = min(header["next_choice"], count + max(count // 16, 5000))
