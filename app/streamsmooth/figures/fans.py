"""A regression's quantile curves as a fan: a line for each, and shading that deepens towards the median."""

from itertools import pairwise

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.figures.styling import Event, Spec, is_log, label, numbers
from streamsmooth.figures.traces import area_trace, curve_trace
from streamsmooth.records.events.naming import average_of, middle_quantile, percentile_name

_OPACITY_ALONE = 0.36  # of shading at the median, when there is one stream
_OPACITY_AMONG_OTHERS = 0.14  # so that the curves show through several fans
_LABEL_MARGIN = 0.1  # of the targets at each end, where a label might not fit


def shading(x: Floats, event: Event, colour: str, alone: bool) -> list[Spec]:
    """The areas between neighbouring quantiles. A single quantile gets the band of its interval."""
    curves = event["quantile_curves"]
    if len(curves) == 1:
        return [area_trace(x, band["lower"], band["upper"], colour) for band in curves.values()]
    deepest = _OPACITY_ALONE if alone else _OPACITY_AMONG_OTHERS
    areas = []
    for below, above in pairwise(curves):
        from_median = abs((float(below) + float(above)) / 2 - 0.5)
        opacity = deepest * (1 - 1.5 * from_median)  # A quarter of it is left in the farthest tail.
        areas.append(area_trace(x, curves[below]["value"], curves[above]["value"], colour, opacity))
    return areas


def strokes(x: Floats, event: Event, colour: str, alone: bool) -> list[Spec]:
    """The middle quantile's bold line, then the others' thin ones and the mean's, which is dashed."""
    (field,) = event["points"]
    curves = event["quantile_curves"]
    middle = middle_quantile(curves)
    thin = {"color": f"rgba({colour},{0.9 if alone else 0.55})", "width": 1}
    dashed = thin | {"dash": "dash", "width": 1.5 if alone else 1}
    # The mean often runs along the median, where no label could tell them apart.
    in_legend = {"name": average_of(event), "legendgroup": "mean", "showlegend": True} if alone else {}

    def stroke(part: Event, name: str) -> Spec:
        return curve_trace(x, part, colour, label(field), name)

    return [
        stroke(curves[middle], percentile_name(middle)),
        *(stroke(curves[key], percentile_name(key)) | {"line": thin} for key in curves if key != middle),
        stroke(event, average_of(event)) | {"line": dashed} | in_legend,
    ]


def labels(x: Floats, event: Event) -> Spec:
    """The trace of each quantile's name: where it is farthest from the others, and on its clearer side."""
    parts = {percentile_name(key): band for key, band in event["quantile_curves"].items()}
    middle = percentile_name(middle_quantile(event["quantile_curves"]))
    order = np.argsort(x)
    heights = np.array([numbers(part["value"])[order] for part in parts.values()])
    drawn = np.log(heights) if is_log(event, event["y"]) else heights
    known = np.flatnonzero(np.isfinite(drawn).all(axis=0))
    margin = int(_LABEL_MARGIN * known.size)
    places = known[margin : known.size - margin]
    trace: Spec = {"x": [], "y": [], "text": [], "textposition": [], "mode": "text", "hoverinfo": "skip"}
    if not places.size:
        return trace
    for line, name in enumerate(parts):
        offsets = np.delete(drawn, line, axis=0)[:, places] - drawn[line, places]
        best = abs(offsets).min(axis=0, initial=np.inf).argmax()
        above = min(offsets[:, best], key=abs, default=0) <= 0
        at = places[best]
        rising = drawn[line, min(at + 1, x.size - 1)] >= drawn[line, max(at - 1, 0)]
        trace["x"].append(float(x[order][at]))
        trace["y"].append(float(heights[line, at]))
        trace["text"].append(f"<b>{name}</b>" if name == middle else name)
        trace["textposition"].append(
            f"{'top' if above else 'bottom'} {'left' if above == rising else 'right'}"
        )
    return trace | {"cliponaxis": False}
