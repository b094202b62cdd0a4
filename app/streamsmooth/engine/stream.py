"""One stream's state, as Python sees it on the rare occasions when it must."""

import math
from functools import cached_property

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.monitor import Tally, columns_of, tally_of
from streamsmooth.core.bandwidth.policy import Policy
from streamsmooth.core.state.layout import (
    Layout,
    blank,
    header_of,
    held_of,
    mesh_of,
    summary_of,
    table_of,
    times_of,
    young_size,
)
from streamsmooth.core.summary.cells import Summary
from streamsmooth.core.summary.profiles import Profile, profiles_of
from streamsmooth.core.sums.basis import Basis
from streamsmooth.core.sums.clock import NOW, advance
from streamsmooth.core.targets.mesh import Mesh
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

    def resized(self, size: int, kept: int) -> "Stream":
        """A stream whose array has this size, with so much of this one's and then zeros."""
        state = blank(size)
        state[:kept] = self.state[:kept]
        return Stream(self.design, state)

    @property
    def parts(self) -> tuple[Floats, Basis, Layout, Policy]:
        """What the compiled steps of a visit take."""
        return self.state, self.basis, self.layout, self.design.policy

    @property
    def count(self) -> int:
        return int(self.header["folded"] + self.header["held"])

    @property
    def target_count(self) -> int:
        given = self.design.targets
        return math.prod(self.mesh.sizes.tolist()) if given is None else given.order.size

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
        return self.header[field][..., : self.basis.axes]  # type: ignore[no-any-return]

    def positions(self) -> list[Floats]:
        """Views of the targets' positions along each axis."""
        return self.mesh.along_axes()

    def profiles(self) -> list[Profile]:
        """Each axis of the summary."""
        return profiles_of(self.state, self.basis, self.layout)
