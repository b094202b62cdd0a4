"""Which quantile curves a plot in text draws, since it has room for only a few lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamsmooth.records.events.naming import average_of, middle_quantile, percentile_name

Event = Mapping[str, Any]


def lines_of(
    events: Sequence[Event], behind: Sequence[Event], most: int
) -> tuple[str, list[Event], list[Event]]:
    """What is drawn, and events whose values are those lines, in place of `events` and of `behind`.

    A lone stream gives its mean and its fan, in at most `most` lines. Several give their middle quantile.
    """
    first = events[0]
    shares = list(first["quantile_curves"])
    earlier = list(map(_middle_line, behind))
    if len(events) > 1:
        return percentile_name(middle_quantile(shares)), list(map(_middle_line, events)), earlier
    if len(shares) >= most:
        shares = [shares[round(step * (len(shares) - 1) / (most - 2))] for step in range(most - 1)]
    fan = [{**first, **first["quantile_curves"][share], "stream": percentile_name(share)} for share in shares]
    return "quantiles", [{**first, "stream": average_of(first)}, *fan], earlier


def _middle_line(event: Event) -> Event:
    return {**event, **event["quantile_curves"][middle_quantile(event["quantile_curves"])]}
