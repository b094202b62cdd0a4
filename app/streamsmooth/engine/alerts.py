"""What the engine finds while it folds: the content of anomaly and drift events."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Alert:
    estimator: str
    stream: str
    generation: int
    row: int
    """Of the batch that was being folded: the observation that raised it."""
    time: float | None
    """Of that observation, in milliseconds since the epoch."""
    count: int
    """Of the stream, with that observation."""


@dataclass(frozen=True)
class Anomaly(Alert):
    """An observation that few ordinary ones are as odd as. For a density, the limits are on the density."""

    x: dict[str, float]
    y: float | None
    expected: float
    lower_limit: float | None
    upper_limit: float | None
    score: float
    """The signed residual over the spread at x; for a density, the share of mass that is less likely."""


@dataclass(frozen=True)
class Drift(Alert):
    """Recent observations have left the long-run curve, or agree with it again."""

    state: Literal["started", "ended"]
    at: dict[str, float]
    """Where the change is largest."""
    reference: float
    recent: float
    change: float
