"""The settings of one estimator: which fields it reads, and how it smooths them."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from streamsmooth.settings.smoothing import MOST_AXES, Smoothing
from streamsmooth.settings.validation import Conflict, require, whole, wrong


def _fields(given: Any) -> Any:
    names = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise wrong("a field's name, or a list of different names", given)
    return names


NAMING_FIELDS = ("x", "y", "stream")
"""The settings whose values are names of fields, and so always text."""

Fields = Annotated[tuple[str, ...], BeforeValidator(_fields)]
Field = Annotated[str, require("a field's name", lambda name: isinstance(name, str) and name != "")]


class Estimator(Smoothing):
    """One regression or density, kept for every stream."""

    x: Fields
    """The field on each axis, up to four. a.b reaches into nested records."""
    y: Field | None = None
    """The field whose mean is estimated. Leave it out for a density."""
    stream: Fields = ()
    """The fields that name the stream. Without any there is one stream, all."""
    max_streams: Annotated[int, whole(1, 10_000_000)] = 100_000
    """Rows of further streams are counted and refused."""

    @property
    def readings(self) -> tuple[str, ...]:
        """The fields that hold numbers: each x, then any y."""
        return self.x if self.y is None else (*self.x, self.y)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not 1 <= len(self.x) <= MOST_AXES:
            raise Conflict("x", f"must be 1 to {MOST_AXES} fields, got {len(self.x)}")
        self.check_fit(self.x, self.y)
        return self
