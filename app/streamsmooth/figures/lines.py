"""Estimates on one axis: each stream's curve and band, with a panel below for each derivative."""

from collections.abc import Sequence

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.figures import styling
from streamsmooth.figures.styling import Event, Spec, label, listed, numbered, numbers

COLOURS = ("59,125,235", "232,119,34", "22,160,116", "204,72,140", "137,99,214", "190,154,20", "30,165,200")
"""Red, green and blue of each stream's curve. All show on a light page and on a dark one."""
_CURVE_HEIGHT = 380  # pixels
_DERIVATIVE_HEIGHT = 170  # pixels: under half of the curve's, which is the main thing
_ROUNDING = 1e-6  # a relative change in a curve that is too small to draw


def lines(events: Sequence[Event]) -> Spec:
    """The figure of events on one axis. Streams beyond the number of colours wait in the legend."""
    first = events[0]
    (field,) = first["points"]
    panels = [(None, styling.quantity(first)), *styling.derivatives(events).items()]
    layout, shares = styling.stacked(
        [_CURVE_HEIGHT] + [_DERIVATIVE_HEIGHT] * (len(panels) - 1), gap=28, top=36 if len(events) > 1 else 12
    )
    layout |= {
        "xaxis": styling.axis(label(field), styling.is_log(first, field))
        | {"anchor": numbered("y", len(panels) - 1), "zeroline": False},
        "showlegend": len(events) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "maxheight": 90},
    }
    bands = []
    curves = []
    for panel, (name, title) in enumerate(panels):
        parts = [event if name is None else event["derivatives"][name] for event in events]
        logarithmic = name is None and styling.is_log(first, first["y"])
        axis = styling.axis(title, logarithmic) | {"domain": shares[panel]}
        if not logarithmic:
            axis["autorangeoptions"] = _clip(parts)
        layout[numbered("yaxis", panel)] = axis
        for at, (event, part) in enumerate(zip(events, parts, strict=True)):
            x = numbers(event["points"][field])
            colour = COLOURS[at % len(COLOURS)]
            shared = {
                "type": "scatter",
                "name": label(event["stream"]),
                "legendgroup": str(at),
                "showlegend": False,
                "yaxis": numbered("y", panel),
                "visible": at < len(COLOURS) or "legendonly",
            }
            bands.append(shared | _band(x, part, colour))
            curves.append(shared | _curve(x, part, colour, label(field), title) | {"showlegend": not panel})
            if part.get("quantiles") and x.size:
                curves.append(shared | _quantiles(x, event, colour, len(events) == 1))
    return {"data": bands + curves, "layout": layout}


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


def _band(x: Floats, part: Event, colour: str) -> Spec:
    """The band's trace: a closed outline round each run of known targets, so that no gap is bridged."""
    order = np.argsort(x)
    x = x[order]
    lower = numbers(part["lower"])[order]
    upper = numbers(part["upper"])[order]
    known = np.flatnonzero(np.isfinite(lower + upper))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return {
        "x": listed(np.concatenate([np.r_[x[run], x[run[::-1]], np.nan] for run in runs])),
        "y": listed(np.concatenate([np.r_[upper[run], lower[run[::-1]], np.nan] for run in runs])),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": f"rgba({colour},0.2)",
        "line": {"width": 1 if all(len(run) == 1 for run in runs) else 0, "color": f"rgb({colour})"},
        "hoverinfo": "skip",
    }


def _curve(x: Floats, part: Event, colour: str, field: str, title: str) -> Spec:
    """The curve's trace, with a dot at each known target that has no known neighbour to join."""
    order = np.argsort(x)
    value, lower, upper = (numbers(part[measure])[order] for measure in ("value", "lower", "upper"))
    known = np.pad(np.isfinite(value), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    return {
        "x": x[order].tolist(),
        "y": listed(value),
        # Adding 0 turns -0 into 0.
        "text": [
            f"<br>{a:.5g} to {b:.5g}" if a <= b else "" for a, b in zip(lower + 0, upper + 0, strict=True)
        ],
        "mode": "lines+markers" if alone.any() else "lines",
        "marker": {"size": (6 * alone).tolist(), "opacity": 1, "line": {"width": 0}},
        "line": {"color": f"rgb({colour})", "width": 2.2},
        "hovertemplate": f"{field} %{{x:.6~g}}<br>{title} <b>%{{y:.5~g}}</b>%{{text}}",
    }


def _quantiles(x: Floats, event: Event, colour: str, labelled: bool) -> Spec:
    """The trace of a density's quantiles, as dots on its curve. A log axis has no place for one of 0."""
    logarithmic = "transform" in event
    known = {
        float(share): at
        for share, at in event["quantiles"].items()
        if at is not None and (at or not logarithmic)
    }
    order = np.argsort(x)
    places = list(known.values())
    return {
        "x": places,
        "y": np.interp(places, x[order], np.nan_to_num(numbers(event["value"])[order])).tolist(),
        "text": [f"p{100 * share:.6g}" for share in known],
        "mode": "markers+text" if labelled else "markers",
        "textposition": "top right",
        "marker": {"color": f"rgb({colour})", "size": 9},
        "hovertemplate": "%{text} <b>%{x:.5~g}</b>",
    }
