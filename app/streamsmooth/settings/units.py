"""Durations and sizes, written with their units."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BeforeValidator

from streamsmooth.settings.validation import wrong

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_QUANTITY = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)\s*")


def duration(least: str, most: str) -> BeforeValidator:
    """An annotation that turns text such as "250ms" or "7d" into seconds, within inclusive limits."""
    return BeforeValidator(lambda given: seconds(given, least, most))


def seconds(given: Any, least: str = "1ms", most: str = "36500d") -> float:
    """A duration in seconds, or a `ValueError`. By default it may be a millisecond to a century.

    >>> seconds("1.5h")
    5400.0
    """
    return _checked_amount(given, "a duration", _SECONDS, least, most)


def size(least: str, most: str) -> BeforeValidator:
    """An annotation that turns text such as "10MB" or "512KiB" into bytes, within inclusive limits."""
    return BeforeValidator(lambda given: round(_checked_amount(given, "a size", _BYTES, least, most)))


def size_text(nbytes: float) -> str:
    """A size for a message, in a form that a setting accepts.

    >>> size_text(870_400), size_text(1_742_000_000), size_text(999_900)
    ('870KB', '1.74GB', '1MB')
    """
    rounded = float(f"{nbytes:.3g}")
    unit = next((unit for unit in ("gb", "mb", "kb") if rounded >= _BYTES[unit]), "b")
    return f"{rounded / _BYTES[unit]:g}{unit.upper()}"


def _checked_amount(given: Any, kind: str, units: Mapping[str, float], least: str, most: str) -> float:
    # A bare number is refused: Kafka's users would mean milliseconds by it, and others seconds.
    amount = _amount(str(given), units)
    if not _amount(least, units) <= amount <= _amount(most, units):
        raise wrong(f'{kind} with its unit, "{least}" to "{most}"', given)
    return amount


def _amount(text: str, units: Mapping[str, float]) -> float:
    """A number and its unit as an amount of the base unit, or NaN for any other text."""
    parts = _QUANTITY.fullmatch(text.lower())
    return float(parts[1]) * units[parts[2]] if parts and parts[2] in units else float("nan")
