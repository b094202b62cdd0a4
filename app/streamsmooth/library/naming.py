"""The names of a model's axes and response, which come from its settings or else from its first rows."""

from collections.abc import Iterable
from typing import Any

from streamsmooth.errors import SettingsError
from streamsmooth.library import inputs
from streamsmooth.library.inputs import Data
from streamsmooth.settings.validation import wrong


def named_fields(keywords: dict[str, Any]) -> dict[str, Any]:
    """Those of the settings `x` and `y` that were given, with `x` as a list.

    >>> named_fields({"x": "wind", "y": None})
    {'x': ['wind']}
    """
    fields: dict[str, Any] = {}
    if (axes := keywords["x"]) is not None:
        fields["x"] = list(axes) if isinstance(axes, Iterable) and not isinstance(axes, str) else [axes]
        if not all(isinstance(name, str) for name in fields["x"]):
            raise SettingsError(f"x: {wrong('the name of a column, or a list of names', axes)}")
    if (response := keywords["y"]) is not None:
        if not isinstance(response, str):
            raise SettingsError(f"y: {wrong('the name of a column', response)}")
        fields["y"] = response
    return fields


def axis_names(keywords: dict[str, Any], x: Data, y: Data) -> list[str] | None:
    """The axes that the settings name, or else the columns of `x` but for a response among them."""
    named = named_fields(keywords)
    names: list[str] | None = named.get("x", inputs.names_of(x))
    if names and "x" not in named and y is None:
        return [name for name in names if name != named.get("y")]
    return names


def numbered_axes(count: int) -> list[str]:
    """The names of axes that nothing else names.

    >>> numbered_axes(2)
    ['x0', 'x1']
    """
    return [f"x{axis}" for axis in range(count)]
