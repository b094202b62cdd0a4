"""The settings that shape an estimator's stored sums, in a form that later releases can still compare."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from streamsmooth.settings.service import TopicEstimator

# A setting shapes the sums unless it is listed here, so one that is added later is guarded by default.
FREE_TO_CHANGE = {"derivatives", "expire_after", "level", "max_streams", "start"}
_LONGEST_TEXT = 100


def shape_of(estimator: TopicEstimator) -> dict[str, str]:
    """Each such setting as text, by its dotted name. Defaults are included, since a release may move one."""
    return dict(_flatten(estimator.model_dump(exclude=FREE_TO_CHANGE)))


def changes(stored: Mapping[str, str], estimator: TopicEstimator) -> Iterator[str]:
    """A line for each setting that differs from a stored shape.

    A setting that the stored shape lacks is newer than it, and is no change while it has its default.
    """
    now = shape_of(estimator)
    chosen = dict(_flatten(estimator.model_dump(exclude=FREE_TO_CHANGE, exclude_defaults=True)))
    differing = [place for place in {**stored, **chosen} if stored.get(place) != now.get(place)]
    for setting in dict.fromkeys(place.partition(".")[0] for place in differing):
        yield f"{setting}: must stay {_show(stored, setting)}, got {_show(now, setting)}"


def _flatten(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, tuple) and value and isinstance(value[0], dict):
        value = dict(enumerate(value))
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _flatten(inner, f"{place}.{key}" if place else key)
        return
    text = json.dumps(value)
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:40]}... (SHA-256 {hashlib.sha256(text.encode()).hexdigest()[:32]})"
    yield place, text


def _show(shape: Mapping[str, str], setting: str) -> str:
    inner = [
        f"{place.removeprefix(f'{setting}.')} = {text}"
        for place, text in shape.items()
        if place.startswith(f"{setting}.")
    ]
    text = f"{{ {', '.join(inner)} }}" if inner else shape.get(setting, "null")
    return "unset" if text == "null" else text
