"""Estimates on one axis: each stream's curve and band, or fan, with a panel below for each derivative."""

from collections.abc import Sequence

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.figures import fans, styling
from streamsmooth.figures.styling import Event, Spec, label, numbered, numbers
from streamsmooth.figures.traces import area_trace, curve_trace
from streamsmooth.records.events.naming import is_simultaneous, percentile_name

COLOURS = ("59,125,235", "232,119,34", "22,160,116", "204,72,140", "137,99,214", "190,154,20", "30,165,200")
"""Red, green and blue of each stream's curve. All show on a light page and on a dark one."""
_CURVE_HEIGHT = 380  # pixels
_DERIVATIVE_HEIGHT = 170  # pixels: under half of the curve's, which is the main thing
_ROUNDING = 1e-6  # a relative change in a curve that is too small to draw


def lines(events: Sequence[Event]) -> Spec:
    """The figure of events on one axis. Streams beyond the number of colours wait in the legend."""
    first = events[0]
    (field,) = first["points"]
    fanned = any("quantile_curves" in event for event in events)
    panels: dict[str | None, str] = {None: label(first["y"]) if fanned else styling.quantity(first)}
    for derivative, title in styling.derivatives(events).items():
        panels[derivative] = f"{title} of the mean" if fanned else title
    legend = fanned or len(events) > 1
    layout, shares = styling.stacked(
        [_CURVE_HEIGHT] + [_DERIVATIVE_HEIGHT] * (len(panels) - 1), gap=28, top=36 if legend else 12
    )
    layout |= {
        "xaxis": styling.axis(label(field), styling.is_log(first, field))
        | {"anchor": numbered("y", len(panels) - 1), "zeroline": False},
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "maxheight": 90},
    }
    areas = []
    curves = []
    for panel, (name, title) in enumerate(panels.items()):
        parts = [event if name is None else event["derivatives"][name] for event in events]
        logarithmic = name is None and styling.is_log(first, first["y"])
        axis = styling.axis(title, logarithmic) | {"domain": shares[panel]}
        if not logarithmic:
            quantiles = [band for part in parts for band in part.get("quantile_curves", {}).values()]
            axis["autorangeoptions"] = _clip(parts + quantiles)
        layout[numbered("yaxis", panel)] = axis
        for at, (event, part) in enumerate(zip(events, parts, strict=True)):
            shared = _shared(event, at, panel)
            behind, (main, *others) = _traces(event, part, title, at, alone=len(events) == 1)
            areas += [shared | trace for trace in behind]
            curves += [shared | main | {"showlegend": not panel}, *(shared | trace for trace in others)]
    return {"data": areas + curves, "layout": layout}


def _shared(event: Event, at: int, panel: int) -> Spec:
    """What a stream's traces in one panel have in common. `at` is its place among the streams."""
    return {
        "type": "scatter",
        "name": label(event["stream"]),
        "legendgroup": str(at),
        "showlegend": False,
        "yaxis": numbered("y", panel),
        "visible": at < len(COLOURS) or "legendonly",
    }


def _traces(event: Event, part: Event, title: str, at: int, alone: bool) -> tuple[list[Spec], list[Spec]]:
    """The areas and the curves of an event or of one of its derivatives, with the main curve first."""
    ((field, points),) = event["points"].items()
    x = numbers(points)
    colour = COLOURS[at % len(COLOURS)]
    if "quantile_curves" in part:
        # Among several fans a label could be taken for another stream's line.
        labels = [fans.labels(x, event)] if alone else []
        return fans.shading(x, event, colour, alone), fans.strokes(x, event, colour, alone) + labels
    curves = [curve_trace(x, part, colour, label(field), title)]
    if is_simultaneous(event):
        curves[0]["text"] = [interval and f"{interval}, simultaneous" for interval in curves[0]["text"]]
    if part.get("quantiles") and x.size:
        curves.append(_quantiles(x, event, colour, alone))
    return [area_trace(x, part["lower"], part["upper"], colour)], curves


def _clip(parts: Sequence[Event]) -> Spec:
    """Limits for a panel's range, so that a band that flares where data are thin flattens no curve."""
    values = np.concatenate([numbers(part["value"]) for part in parts])
    values = values[np.isfinite(values)]
    if not len(values):
        return {}
    widths = np.concatenate([numbers(part["upper"]) - numbers(part["lower"]) for part in parts])
    widths = widths[np.isfinite(widths)]
    # Nor may rounding errors be blown up to fill the panel of a constant.
    least = _ROUNDING * np.abs(values).max()
    margin = max(np.ptp(values) / 4, 2 * np.median(widths) if len(widths) else 0, least) or 1
    include = [values.min() - least, values.max() + least]
    return {"clipmin": values.min() - margin, "clipmax": values.max() + margin, "include": include}


def _quantiles(x: Floats, event: Event, colour: str, labelled: bool) -> Spec:
    """The trace of a density's quantiles, as dots on its curve. A log axis has no place for one of 0."""
    logarithmic = "transform" in event
    known = {
        share: at for share, at in event["quantiles"].items() if at is not None and (at or not logarithmic)
    }
    order = np.argsort(x)
    places = list(known.values())
    return {
        "x": places,
        "y": np.interp(places, x[order], np.nan_to_num(numbers(event["value"])[order])).tolist(),
        "text": list(map(percentile_name, known)),
        "mode": "markers+text" if labelled else "markers",
        "textposition": "top right",
        "marker": {"color": f"rgb({colour})", "size": 9},
        "hovertemplate": "%{text} <b>%{x:.5~g}</b>",
    }
