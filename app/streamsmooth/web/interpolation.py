"""An estimate event cut down to one place, which need not be a target. Importing this imports Numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from streamsmooth.figures.styling import Event, listed, numbers
from streamsmooth.library.estimate import Estimate


def event_at(event: Event, place: Sequence[float]) -> dict[str, Any]:
    """The event as if `place` were its only target.

    The value is that of `Estimate.at`. The other columns have no derivatives, and are interpolated linearly:
    an interval's ends as distances from the value, so that they follow its bends.
    """
    x = np.array([place])
    value = Estimate.from_json(orjson.dumps(event)).at(x)
    # A column may be negative, so it is not put on the log scale that y may have.
    scales = {field: kind for field, kind in event.get("transform", {}).items() if field in event["points"]}
    plain = {**event, "derivatives": {}, "mass_outside": None, "transform": scales}
    plain["bounds"] = {
        field: ends for field, ends in event.get("bounds", {}).items() if field in event["points"]
    }

    def linear(column: Any) -> Any:
        found = Estimate.from_json(orjson.dumps(plain | {"value": column})).at(x)
        return np.where(np.isnan(value), np.nan, found)

    def end(name: str) -> Any:
        found = value + linear(listed(numbers(event[name]) - numbers(event["value"])))
        return listed(np.maximum(found, 0) if event["kind"] == "density" else found)

    return {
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
