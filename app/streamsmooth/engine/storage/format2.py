"""Snapshot format 2, which describes itself: a line of JSON, then each section's bytes in turn.

    {"settings": {"axes": 1, "kernel": "epanechnikov", ...}, "sections": [[name, type, shape], ...]}

A type is NumPy's and little-endian, such as "f8"; or for a record {field: type}, where "(2,4)f8" is an array.
Sections are in row-major order. The settings are those that give the sums their meaning.
"""

import functools
import json
import math
from typing import Any

import numpy as np

from streamsmooth.engine.design import Design
from streamsmooth.engine.storage.sections import Sections, sections_of
from streamsmooth.engine.stream import Stream

Described = tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]
"""Each section's name, type and shape."""

_CACHED_DESCRIPTIONS = 256  # an estimator's streams share a handful, and parsing one costs more than a copy


def encode(stream: Stream) -> bytes:
    """A stream's whole state."""
    sections = sections_of(stream)
    described = tuple((name, section.dtype, section.shape) for name, section in sections.items())
    line = _description(stream.design.meaning, described)
    return b"".join([line, *(section.tobytes() for section in sections.values())])


def decode(snapshot: bytes, design: Design) -> Sections:
    """The sections of a snapshot. One that was made with other settings is a `ValueError`."""
    start = snapshot.index(b"\n") + 1
    sections = {}
    for name, kind, shape in _described(snapshot[:start], design.meaning):
        sections[name] = np.frombuffer(snapshot, kind, math.prod(shape), start).reshape(shape)
        start += sections[name].nbytes
    return sections


@functools.lru_cache(_CACHED_DESCRIPTIONS)
def _description(meaning: str, described: Described) -> bytes:
    sections = [[name, _type_text(kind), shape] for name, kind, shape in described]
    content = {"settings": json.loads(meaning), "sections": sections}
    return json.dumps(content, separators=(",", ":")).encode() + b"\n"


@functools.lru_cache(_CACHED_DESCRIPTIONS)
def _described(line: bytes, meaning: str) -> Described:
    content = json.loads(line)
    settings = json.loads(meaning)
    for key, stored in content["settings"].items():
        if stored != settings.get(key):
            raise ValueError(f"its sums were made with {key} = {stored}, and not {settings.get(key)}")
    return tuple((name, _type_from(kind), tuple(shape)) for name, kind, shape in content["sections"])


def _type_text(kind: np.dtype[Any]) -> Any:
    if kind.names:
        return {field: _type_text(kind[field]) for field in kind.names}
    shape = ",".join(map(str, kind.shape))
    return (f"({shape})" if kind.ndim > 1 else shape) + kind.base.str[1:]


def _type_from(text: Any) -> np.dtype[Any]:
    fields = text if isinstance(text, str) else list(text.items())
    return np.dtype(fields).newbyteorder("<")
