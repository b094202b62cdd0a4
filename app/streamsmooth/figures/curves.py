"""The figure of one estimator's events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamsmooth.figures.lines import lines
from streamsmooth.figures.maps import maps
from streamsmooth.figures.styling import Event, Spec
from streamsmooth.records.events.tables import percentage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def spec(events: Sequence[Event]) -> Spec:
    """Draw one or more streams of one estimator, from their parsed estimate events.

    One axis gives curves with bands, and more give heat maps. A field that the events give a
    `transform` gets a logarithmic axis.
    """
    return (lines if len(events[0]["points"]) == 1 else maps)(events)


def figure(events: Sequence[Event]) -> "Figure":
    """`spec` as a Plotly `Figure`, whose checks take longer than the drawing."""
    from plotly.graph_objects import Figure

    return Figure(spec(events))


def guide(events: Sequence[Event]) -> str:
    """A few sentences on how to read the figure of these events."""
    zeros = _zeros(events)
    if len(events[0]["points"]) > 1:
        return f"Blank cells are where the data determine nothing.{zeros}"
    bands = f"Bands are pointwise {100 * events[0]['level']:g}% confidence intervals."
    legend = " The legend shows and hides streams." if len(events) > 1 else ""
    dots = " Large dots mark the quantiles." if events[0].get("quantiles") else ""
    return f"{bands}{dots} Gaps are where the data determine nothing.{zeros}{legend}"


def _zeros(events: Sequence[Event]) -> str:
    """A sentence on the mass that a log axis cannot show, if there is any."""
    shares = [event.get("mass_at_zero", 0) for event in events]
    if not any(shares):
        return ""
    ends = dict.fromkeys(map(percentage, (min(shares), max(shares))))
    return f" Zeros have no place on a log axis, and hold {' to '.join(ends)} of the mass."
