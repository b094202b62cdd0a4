"""The traces that figures of one axis are made of: a curve, and the area between two."""

from collections.abc import Sequence

import numpy as np

from streamsmooth.arrays import Floats
from streamsmooth.figures.styling import Event, Spec, listed, numbers

Column = Sequence[float | None]


def area_trace(x: Floats, below: Column, above: Column, colour: str, opacity: float = 0.2) -> Spec:
    """The area between two curves: an outline round each run of known targets, so that no gap is bridged."""
    order = np.argsort(x)
    x = x[order]
    lower = numbers(below)[order]
    upper = numbers(above)[order]
    known = np.flatnonzero(np.isfinite(lower + upper))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return {
        "x": listed(np.concatenate([np.r_[x[run], x[run[::-1]], np.nan] for run in runs])),
        "y": listed(np.concatenate([np.r_[upper[run], lower[run[::-1]], np.nan] for run in runs])),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": f"rgba({colour},{opacity:.3g})",
        "line": {"width": 1 if all(len(run) == 1 for run in runs) else 0, "color": f"rgb({colour})"},
        "hoverinfo": "skip",
    }


def curve_trace(x: Floats, part: Event, colour: str, field: str, title: str) -> Spec:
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
