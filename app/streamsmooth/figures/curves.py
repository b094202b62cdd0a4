"""The figure of one estimator's events."""

from collections.abc import Sequence

from plotly.graph_objects import Figure

from streamsmooth.figures.lines import lines
from streamsmooth.figures.maps import maps
from streamsmooth.figures.styling import Event


def figure(events: Sequence[Event]) -> Figure:
    """Draw one or more streams of one estimator, from their parsed estimate events.

    One axis gives curves with bands, and more give heat maps. A field that the events give a
    `transform` gets a logarithmic axis.
    """
    return Figure((lines if len(events[0]["points"]) == 1 else maps)(events))
