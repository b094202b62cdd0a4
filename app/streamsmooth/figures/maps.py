"""Estimates on several axes: heat maps over the first two, for one stream and one slice at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.figures import styling
from streamsmooth.figures.styling import Event, Spec, label, listed, numbered, numbers

_RISING = [[0, "rgb(232,227,246)"], [1, "rgb(70,24,140)"]]
_DIVERGING = [[0, "rgb(33,92,190)"], [0.5, "rgb(240,240,238)"], [1, "rgb(200,62,38)"]]
_ESTIMATE_HEIGHT = 380  # pixels
_OTHER_HEIGHT = 260  # pixels: less than the estimate's, which is the main thing
_COLOURED_SHARE = 0.97  # of errors and derivatives; the few beyond would leave the rest one colour


class _View(NamedTuple):
    """One stream's targets at one place on the axes beyond the second."""

    name: str
    """The view's title as plain text. `label` is the same, escaped for Plotly."""
    label: str
    x: Floats
    y: Floats
    panels: Floats
    """(panels, targets)."""
    support: float
    """How well observations cover the view. The best covered one is shown first."""


def maps(events: Sequence[Event]) -> Spec:
    """Maps of the estimate, its standard error and its derivatives, with the same colours in every view."""
    first = events[0]
    fields = list(first["points"])[:2]
    derivatives = styling.derivatives(events)
    titles = [styling.quantity(first), "standard error", *derivatives.values()]
    views = [view for event in events for view in _views(event, derivatives, len(events) > 1)]
    shown = max(range(len(views)), key=lambda at: views[at].support)
    # Targets count as a grid if they fill at least half of the mesh of their positions.
    gridded = all(len(set(view.x)) * len(set(view.y)) <= 2 * len(view.x) for view in views)
    heights = [_ESTIMATE_HEIGHT] + [_OTHER_HEIGHT] * (len(titles) - 1)
    layout, shares = styling.stacked(heights, gap=96, top=90 if len(views) > 1 else 36)
    layout |= {"annotations": [], "showlegend": False}
    data = []
    for panel, (title, (bottom, top)) in enumerate(zip(titles, shares, strict=True)):
        x, y = numbered("x", panel), numbered("y", panel)
        for letter, field, anchor in zip("xy", fields, (y, x), strict=True):
            axis = styling.axis(label(field), styling.is_log(first, field))
            axis |= {"anchor": anchor, "zeroline": False, "matches": letter if panel else None}
            layout[numbered(f"{letter}axis", panel)] = axis
        layout[numbered("yaxis", panel)]["domain"] = [bottom, top]
        bar = {"y": top, "yanchor": "top", "len": top - bottom, "thickness": 12, "outlinewidth": 0, "ypad": 0}
        colours = _colours(np.concatenate([view.panels[panel] for view in views]), panel)
        layout[numbered("coloraxis", panel)] = colours | {"colorbar": bar | {"exponentformat": "power"}}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append(place | {"text": f"<b>{title}</b>", "showarrow": False, "yshift": 4})
        hover = f"{label(fields[0])} %{{x:.6~g}}<br>{label(fields[1])} %{{y:.6~g}}<br>{title}"
        data.append(_trace(panel, gridded, hover) | _cells(views[shown], panel, gridded))
    if len(views) > 1:
        layout["updatemenus"] = [_menu(views, shown, gridded)]
    return {"data": data, "layout": layout}


def _views(event: Event, derivatives: Collection[str], named: bool) -> Iterator[_View]:
    """An event's views: one for each place on the axes beyond the second."""
    (_, x), (_, y), *others = event["points"].items()
    columns = [
        event["value"],
        event["stderr"],
        *(event["derivatives"][name]["value"] for name in derivatives),
    ]
    table = np.array([x, y, event["effective_count"], *columns], float)
    slices: dict[tuple[float, ...], list[int]] = {}
    for target in range(len(x)):
        slices.setdefault(tuple(points[target] for _, points in others), []).append(target)
    # A stream that was set aside has no targets.
    for place, targets in sorted(slices.items()) or [((), [])]:
        where = {field: at for (field, _), at in zip(others, place, strict=False)}
        name, title = (_title(event["stream"] if named else None, where, form) for form in (str, label))
        cells = table[:, targets]
        yield _View(name, title, cells[0], cells[1], cells[3:], np.nansum(np.sqrt(cells[2])))


def _title(stream: str | None, where: dict[str, float], form: Callable[[str], str]) -> str:
    parts = [f"{form(field)} = {at + 0.0:.6g}" for field, at in where.items()]
    return ", ".join(parts if stream is None else [f"stream {form(stream)}", *parts])


def _colours(values: Floats, panel: int) -> Spec:
    """A panel's colour scale. Errors and derivatives run wild where data are thin, so theirs are cut off."""
    known = values[np.isfinite(values)] if np.isfinite(values).any() else numbers([0])
    if panel == 0:
        return {"colorscale": "Viridis", "cmin": known.min(), "cmax": known.max()}
    most = np.quantile(np.abs(known), _COLOURED_SHARE) or np.abs(known).max() or 1
    if panel == 1:
        return {"colorscale": _RISING, "cmin": 0, "cmax": most}
    return {"colorscale": _DIVERGING, "cmin": -most, "cmax": most}


def _trace(panel: int, gridded: bool, hover: str) -> Spec:
    """The parts of a panel's trace that are the same in every view."""
    trace: Spec = {"xaxis": numbered("x", panel), "yaxis": numbered("y", panel)}
    trace["hovertemplate"] = f"{hover} <b>%{{{'z' if gridded else 'marker.color'}:.5~g}}</b><extra></extra>"
    if gridded:
        return trace | {"type": "heatmap", "hoverongaps": False, "coloraxis": numbered("coloraxis", panel)}
    return trace | {"type": "scatter", "mode": "markers"}


def _cells(view: _View, panel: int, gridded: bool) -> Spec:
    """One panel's data in one view: a heat map's cells, or dots for targets that form no grid."""
    values = view.panels[panel]
    if not gridded:
        known = np.isfinite(values)
        marker = {"color": values[known].tolist(), "size": 14, "coloraxis": numbered("coloraxis", panel)}
        return {"x": view.x[known].tolist(), "y": view.y[known].tolist(), "marker": marker}
    (x, column), (y, row) = (np.unique(along, return_inverse=True) for along in (view.x, view.y))
    z = np.full((len(y), len(x)), np.nan)
    z[row, column] = values
    return {"x": x.tolist(), "y": y.tolist(), "z": listed(z)}


def _menu(views: Sequence[_View], shown: int, gridded: bool) -> Spec:
    """The drop-down list that switches every panel to another view."""
    buttons = []
    for view in views:
        cells = [_cells(view, panel, gridded) for panel in range(len(view.panels))]
        change = {key: [panel[key] for panel in cells] for key in cells[0]}
        buttons.append({"name": view.name, "label": view.label, "method": "restyle", "args": [change]})
    place = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "pad": {"b": 34}}
    return place | {"buttons": buttons, "active": shown, "bgcolor": "white", "font": {"color": "#1c2430"}}
