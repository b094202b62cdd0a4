"""The figure of one estimator's events."""

from collections.abc import Collection, Sequence

from plotly.graph_objects import Figure

from streamsmooth.figures.lines import lines
from streamsmooth.figures.maps import maps
from streamsmooth.figures.styling import Event


def figure(events: Sequence[Event], log: Collection[str] = ()) -> Figure:
    """Draw one or more streams of one estimator, from their parsed estimate events.

    One axis gives curves with bands, and more give heat maps. Fields named in `log` get a
    logarithmic axis, as does any that the events give a `transform`.
    """
    return Figure((lines if len(events[0]["points"]) == 1 else maps)(events, log))
