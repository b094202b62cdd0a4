"""What every figure shares: its look, its axes, and labels in which users' text stays text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.records.events.naming import value_name

Event = Mapping[str, Any]
Spec = dict[str, Any]
"""A part of a figure, as Plotly's JSON has it."""

# Translucent grey suits a light page and a dark one.
_GRID_COLOUR = "rgba(128,138,152,0.16)"
_ZERO_LINE_COLOUR = "rgba(128,138,152,0.55)"
_MARKUP = str.maketrans({sign: f"&#{ord(sign)};" for sign in "&<>%$"})
_LONGEST_LABEL = 40  # characters, about as many as fit along a panel's side
_ORDINALS = ("", "2nd ", "3rd ", "4th ", "5th ")


def label(text: str) -> str:
    """Short text that Plotly takes for neither HTML, a template nor TeX.

    >>> label("<b>%{x}")
    '&#60;b&#62;&#37;{x}'
    """
    return (text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…").translate(_MARKUP)


def numbers(column: Sequence[float | None]) -> Floats:
    """An event's array, with NaN for null."""
    return np.array(column, float)


def listed(array: Floats) -> Any:
    """Plain lists with null for NaN, which any version of Plotly reads as a gap."""
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def quantity(event: Event) -> str:
    """The label of what is estimated."""
    return label(value_name(event))


def derivatives(events: Sequence[Event]) -> dict[str, str]:
    """By name, the label of each derivative that is known anywhere."""
    fields = events[0]["points"]
    labels = {}
    for name in events[0]["derivatives"]:
        bands = [event["derivatives"].get(name) for event in events]
        # Events from before and after a change of `derivatives` may meet.
        if all(bands) and any(value is not None for band in bands for value in band["value"]):
            title = "slope" if name in fields else "derivative"
            if len(fields) > 1:
                labels[name] = f"{title} along {label(name)}"
            else:
                # The name is the field's, repeated with commas, and the field's may have commas of its own.
                (field,) = fields
                order = len(f"{name},") // len(f"{field},")
                labels[name] = f"{_ORDINALS[order - 1]}{title}"
    return labels


def axis(title: str, log: bool = False) -> Spec:
    """An axis with a quiet grid."""
    return {
        "title": {"text": title, "standoff": 10},
        "type": "log" if log else "linear",
        "gridcolor": _GRID_COLOUR,
        "zerolinecolor": _ZERO_LINE_COLOUR,
        "automargin": True,
        "ticklabelstandoff": 4,
        "exponentformat": "power",
        "minexponent": 5,
        "minorloglabels": "complete",
        "tickformat": ",~g" if log else None,
    }


def is_log(event: Event, field: str) -> bool:
    """Whether a field was smoothed on the log scale."""
    return field in event.get("transform", ())


def stacked(heights: Sequence[int], gap: int, top: int) -> tuple[Spec, list[list[float]]]:
    """A layout for panels one above another, and each one's share of it. Sizes are in pixels."""
    whole = sum(heights) + gap * (len(heights) - 1)
    starts = [sum(heights[:at]) + gap * at for at in range(len(heights))]
    layout = {
        "template": {},
        "height": whole + top + 50,
        "margin": {"l": 10, "r": 10, "t": top, "b": 50},
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return layout, [
        [1 - (start + size) / whole, 1 - start / whole] for start, size in zip(starts, heights, strict=True)
    ]


def numbered(name: str, panel: int) -> str:
    """Plotly's name for a panel's axis: x, x2, x3."""
    return f"{name}{panel + 1}" if panel else name
