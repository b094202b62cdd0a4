"""An estimate event cut down to one place, which need not be a target. Importing this imports Numba."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import orjson

from streamsmooth.arrays import Floats
from streamsmooth.figures.styling import Event, listed, numbers
from streamsmooth.library.estimate import Estimate


def event_at(event: Event, place: Sequence[float]) -> dict[str, Any]:
    """The event as if `place` were its only target.

    The value and any quantiles are those of `Estimate.at`. The other columns have no derivatives, and are
    interpolated linearly: an interval's ends as distances from the value, so that they follow its bends.
    """
    x = np.array([place])
    value = Estimate.from_json(orjson.dumps(event)).at(x)
    # A column may be negative, so it is not put on the log scale that y may have.
    scales = {field: kind for field, kind in event.get("transform", {}).items() if field in event["points"]}
    plain = {**event, "derivatives": {}, "quantile_curves": {}, "mass_outside": None, "transform": scales}
    plain["bounds"] = {
        field: ends for field, ends in event.get("bounds", {}).items() if field in event["points"]
    }

    def linear(column: Any) -> Any:
        found = Estimate.from_json(orjson.dumps(plain | {"value": column})).at(x)
        return np.where(np.isnan(value), np.nan, found)

    def end(name: str) -> Any:
        found = value + linear(listed(numbers(event[name]) - numbers(event["value"])))
        return listed(np.maximum(found, 0) if event["kind"] == "density" else found)

    cut = {
        **event,
        "points": {axis: [at] for axis, at in zip(event["points"], place, strict=True)},
        "value": listed(value),
        **{name: end(name) for name in ("lower", "upper")},
        **{name: listed(linear(event[name])) for name in ("stderr", "effective_count")},
        "derivatives": {
            name: {part: listed(linear(column)) for part, column in band.items()}
            for name, band in event["derivatives"].items()
        },
    }
    if "bandwidths" in event:
        cut["bandwidths"] = {axis: listed(linear(own)) for axis, own in event["bandwidths"].items()}
    if "quantile_curves" in event:
        cut["quantile_curves"] = _quantile_curves_at(event, x)
    return cut


def _quantile_curves_at(event: Event, x: Floats) -> dict[str, Any]:
    """Each quantile at x. Its interval's ends are curves too, so that they also stay on a plateau."""
    curves = event["quantile_curves"]

    def found(part: str, shares: Iterable[str]) -> dict[str, Floats]:
        chosen = {share: curves[share] | {"value": curves[share][part]} for share in shares}
        estimate = Estimate.from_json(orjson.dumps({**event, "quantile_curves": chosen}))
        return {share: estimate.at(x, quantile=float(share)) for share in chosen}

    # The ends of different quantiles' intervals may cross, so each is interpolated by itself.
    return {
        share: {
            "value": listed(value),
            "lower": listed(np.minimum(value, found("lower", [share])[share])),
            "upper": listed(np.maximum(value, found("upper", [share])[share])),
        }
        for share, value in found("value", curves).items()
    }
