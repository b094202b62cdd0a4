"""The latest value of each key of a shard's changelog, gathered within the worker's memory ceiling."""

from collections.abc import Collection

from streamsmooth.kafka import changelog
from streamsmooth.records.wire.fetched import Messages
from streamsmooth.worker.shard.memory import Account

_ENTRY_BYTES = 400
"""What a record takes beside its bytes: two objects, and an entry in each of two dictionaries."""
_UNSEEN = (-1, 0)


class LatestValues:
    """Gathers a changelog's values. If they outgrow the memory, it drops them and only measures the rest.

    A second reading then knows what to ask for, and passes over every value that a later one replaces.
    So a shard needs memory for its last snapshot alone, however large the earlier ones were.
    """

    def __init__(self, account: Account, estimators: Collection[str]) -> None:
        self._account = account
        self._estimators = estimators
        self._latest: dict[bytes, tuple[int, int]] = {}
        """By key, the offset and the size of its last record."""
        self._nbytes = 0
        self._values: dict[bytes, bytes] | None = {}

    def note(self, messages: Messages) -> None:
        """Take in the next records."""
        for at, offset in enumerate(messages.offset.tolist()):
            key = messages.key(at) or b""
            if offset >= self._latest.get(key, _UNSEEN)[0]:
                self._replace(key, offset, messages.value(at))
        if self._values is not None and not self._account.resize(self._nbytes):
            self._values = None
            self._account.resize(0)

    def take(self) -> dict[bytes, bytes] | None:
        """End a reading, and give up its values. With None, the account wants the memory for another."""
        values = self._values
        self._values = {}
        if values is None:
            self._account.wanted = self._nbytes
        else:
            self._latest = {}
            self._nbytes = 0
        return values

    def _replace(self, key: bytes, offset: int, value: bytes | None) -> None:
        if value and (estimator := changelog.estimator_of(key)) and estimator not in self._estimators:
            value = b""  # only the key of a removed estimator's page is needed, to delete it
        size = 0 if value is None else len(key) + len(value) + _ENTRY_BYTES
        self._nbytes += size - self._latest.get(key, _UNSEEN)[1]
        self._latest[key] = offset, size
        if self._values is None:
            return
        if value is None:
            self._values.pop(key, None)
        else:
            self._values[key] = value
