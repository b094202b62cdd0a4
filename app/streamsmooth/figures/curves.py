"""The figure of one estimator's events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamsmooth.figures.lines import lines
from streamsmooth.figures.maps import maps
from streamsmooth.figures.styling import Event, Spec
from streamsmooth.records.events.naming import (
    GEOMETRIC_MEAN,
    average_of,
    is_simultaneous,
    middle_quantile,
    percentile_name,
)
from streamsmooth.records.events.tables import percentage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def spec(events: Sequence[Event]) -> Spec:
    """Draw one or more streams of one estimator, from their parsed estimate events.

    One axis gives curves with bands, or fans of quantiles, and more give heat maps. A field that the
    events give a `transform` gets a logarithmic axis.
    """
    return (lines if len(events[0]["points"]) == 1 else maps)(events)


def figure(events: Sequence[Event]) -> "Figure":
    """`spec` as a Plotly `Figure`, whose checks take longer than the drawing."""
    from plotly.graph_objects import Figure

    return Figure(spec(events))


def guide(events: Sequence[Event]) -> str:
    """A few sentences on how to read the figure of these events."""
    log_scale = _zeros(events)
    if average_of(events[0]) == GEOMETRIC_MEAN:
        log_scale = " The mean is a geometric mean, since y is smoothed on the log scale."
    if len(events[0]["points"]) > 1:
        return f"Blank cells are where the data determine nothing.{log_scale}"
    bands = _bands(events)
    legend = " The legend shows and hides streams." if len(events) > 1 else ""
    dots = " Large dots mark the quantiles." if events[0].get("quantiles") else ""
    return f"{bands}{dots} Gaps are where the data determine nothing.{log_scale}{legend}"


def _bands(events: Sequence[Event]) -> str:
    """Sentences on what is shaded. A quantile's intervals are always pointwise."""
    intervals = f"{100 * events[0]['level']:g}% confidence intervals"
    at_once = all(map(is_simultaneous, events))
    fans = [event["quantile_curves"] for event in events if "quantile_curves" in event]
    if fans:
        others = " Those of the mean and its derivatives are simultaneous." if at_once else ""
        return _fan(fans[0], f"pointwise {intervals}") + others
    if at_once:
        return f"Bands are simultaneous {intervals}: each holds for its whole curve at once."
    return f"Bands are pointwise {intervals}."


def _fan(curves: Event, intervals: str) -> str:
    """Sentences on the lines and the shading of these quantile curves."""
    strokes = f"The bold line is {percentile_name(middle_quantile(curves))}, and the dashed one is the mean."
    if len(curves) == 1:
        return f"{strokes} Bands are {intervals}."
    lowest, *_, highest = map(percentile_name, curves)
    fan = f"The fan spans the observations from {lowest} to {highest}."
    return f"{fan} {strokes} Point at a line for its {intervals}."


def _zeros(events: Sequence[Event]) -> str:
    """A sentence on the mass that a log axis cannot show, if there is any."""
    shares = [event.get("mass_at_zero", 0) for event in events]
    if not any(shares):
        return ""
    ends = dict.fromkeys(map(percentage, (min(shares), max(shares))))
    return f" Zeros have no place on a log axis, and hold {' to '.join(ends)} of the mass."
