"""Telling a stuck worker from a busy one: the very same thing has been waited for too long."""

import time
from collections.abc import Hashable, Iterable
from typing import NamedTuple

STUCK_AFTER = 120
"""Seconds. Far longer than a rebalance or an election, since a failed probe has the worker killed."""


class Wait(NamedTuple):
    """Something that has yet to happen."""

    complaint: str
    """A sentence that is completed by "for 130 s"."""
    occasion: Hashable = None
    """What tells this wait from an earlier one with the same complaint."""


class Stalls:
    """How long each wait has lasted."""

    def __init__(self) -> None:
        self._since: dict[Wait, float] = {}

    def note(self, waits: Iterable[Wait]) -> None:
        """Take all that is waited for now. Whatever is left out has happened, or is excused."""
        self._since = {wait: self._since.get(wait, time.monotonic()) for wait in waits}

    def overdue(self) -> str | None:
        """A line for each wait that has lasted too long."""
        ages = ((wait, time.monotonic() - since) for wait, since in self._since.items())
        return (
            "\n".join(f"{wait.complaint} for {age:.0f} s" for wait, age in ages if age > STUCK_AFTER) or None
        )
