"""Where ingest resumes: a position for each estimator, kept in the text of a group offset.

The group offset itself is only for Kafka's lag tools. Whoever resets or deletes it also wipes the
text, and each estimator then starts over from its first offset; the shards drop the repeats. The
same happens to one estimator when it is new, or in a new generation.
"""

import hashlib
from collections.abc import Mapping


def tag(*identity: object) -> str:
    """A short name for one generation of one estimator on one set of topics."""
    return hashlib.blake2s(repr(identity).encode(), digest_size=6).hexdigest()


def write(positions: Mapping[str, int]) -> str:
    """
    >>> read(write({"9f2c": 120, "07aa": 80})), read("another program's")
    ({'9f2c': 120, '07aa': 80}, {})
    """
    return " ".join(f"{name}={position}" for name, position in positions.items())


def read(text: str | None) -> dict[str, int]:
    entries = (entry.partition("=") for entry in (text or "").split())
    return {name: int(position) for name, _, position in entries if position.isdecimal()}
