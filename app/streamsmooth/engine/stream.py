"""One stream's state, as Python sees it on the rare occasions when it must."""

import math
from functools import cached_property

import numpy as np

from streamsmooth.core.arrays import Floats
from streamsmooth.core.clock import NOW, advance
from streamsmooth.core.profiles import Profile, profile_of
from streamsmooth.core.state import (
    blank,
    effective_size,
    header_of,
    held_of,
    mesh_of,
    summary_of,
    table_of,
    times_of,
    young_size,
)
from streamsmooth.core.summary import Summary
from streamsmooth.core.targets import Mesh
from streamsmooth.core.watch import Tally, columns_of, tally_of
from streamsmooth.engine.design import Design

_FIRST_ROOM = 32


class Stream:
    """Named views of a state array. It is made when needed, and holds nothing of its own."""

    def __init__(self, design: Design, state: Floats) -> None:
        self.design, self.state, self.header = design, state, header_of(state)
        self.basis, self.layout = design.basis, design.layout

    @classmethod
    def new(cls, design: Design) -> "Stream":
        """A stream with no observations."""
        room = min(_FIRST_ROOM, design.warmup)
        stream = cls(design, blank(young_size(design.layout, room)))
        stream.header["room"], stream.header["time"], stream.header["clock"][NOW] = room, -np.inf, -np.inf
        return stream

    def resized(self, size: int) -> "Stream":
        """A copy whose array has this size, padded with zeros."""
        state = blank(size)
        state[: min(size, self.state.size)] = self.state[:size]
        return Stream(self.design, state)

    @property
    def count(self) -> int:
        return int(self.header["folded"] + self.header["held"])

    @property
    def held(self) -> Floats:
        return held_of(self.state, self.layout.columns, self.header["held"])

    @property
    def times(self) -> Floats:
        return times_of(self.state, self.header, self.layout)

    @property
    def latest_time(self) -> float | None:
        """Of any observation; but a stream that forgets by time has a clock that absurd times do not move."""
        header, rules, time = self.header, self.layout.rules, float(self.header["time"])
        if rules.timed:
            advance(clock := header["clock"].copy(), self.times, rules.half_life)
            time = float(clock[NOW])
        return None if time == -np.inf else time

    @property
    def effective_size(self) -> float:
        return effective_size(self.header)

    @property
    def usual_weight(self) -> float:
        """The observations' mean weight, weighted by itself: 1 without forgetting, and near 1/2 with it."""
        return float(self.header["mass_squares"] / self.header["mass"])

    @cached_property
    def tally(self) -> Tally:
        return tally_of(self.state[self.layout.watching.at :])

    @property
    def columns(self) -> Floats:
        return columns_of(self.state, self.layout.watching, math.prod(self.mesh.sizes.tolist()))

    @cached_property
    def mesh(self) -> Mesh:
        return mesh_of(self.state, self.header, self.layout)

    @cached_property
    def table(self) -> Floats:
        return table_of(self.state, self.basis, self.layout)

    @cached_property
    def summary(self) -> Summary:
        return summary_of(self.state, self.header, self.basis, self.layout)

    def by_axis(self, field: str) -> Floats:
        """A view of a header field that has an entry for each axis."""
        return np.asarray(self.header[field][..., : self.basis.axes])

    def positions(self) -> list[Floats]:
        """Views of the targets' positions along each axis."""
        return [along[:size] for along, size in zip(*self.mesh, strict=True)]

    def profiles(self, further: Floats | None = None) -> list[Profile]:
        """Each axis of the summary, with any further observations."""
        rows = self.held[:0] if further is None else further
        return [profile_of(self.summary, axis, rows) for axis in range(self.basis.axes)]

    def usual_bandwidth(self) -> Floats:
        """The geometric mean of the bandwidths with which the observations were folded."""
        return np.asarray(np.exp(self.by_axis("log_bandwidths") / self.header["mass"]))
