"""The anomalies and drifts that `fit` finds: written as they come, and counted for the summary."""

from collections import Counter
from io import FileIO
from pathlib import Path
from typing import Any

import orjson

from streamsmooth.cli.terminal.plot import printable
from streamsmooth.engine.alerts import Alert, Anomaly, Drift
from streamsmooth.errors import StreamsmoothError
from streamsmooth.records.events.encoding import FileOrigin, anomaly_event, drift_event
from streamsmooth.records.files.batch import FileRows
from streamsmooth.settings.estimator import Estimator

# A few screens of the summary. --drift-to writes them all.
MOST_DRIFTS_LISTED = 100


class AlertLog:
    """Counts a run's alerts for the summary, and writes each kind to its file if it has one."""

    def __init__(self, source: str, anomalies_to: Path | None, drift_to: Path | None) -> None:
        self._source = printable(source)
        self._paths: dict[type[Alert], Path | None] = {Anomaly: anomalies_to, Drift: drift_to}
        self._files: dict[Path, FileIO] = {}
        self.anomalies = Counter[str]()
        """How many each stream has had."""
        self.drift_reasons = Counter[str]()
        self.first_drifts: list[tuple[int, dict[str, Any]]] = []
        """Each event with the number of the row that raised it."""

    def add(self, alerts: list[Alert], rows: FileRows) -> None:
        """Take the alerts of one batch. The first call replaces the files, even if it brings none."""
        lines: dict[type[Alert], list[bytes]] = {Anomaly: [], Drift: []}
        for alert in alerts:
            if isinstance(alert, Anomaly):
                self.anomalies[alert.stream] += 1
                if self._paths[Anomaly]:
                    lines[Anomaly].append(self._located(alert, rows))
            elif isinstance(alert, Drift):
                self.drift_reasons[alert.reason] += 1
                lines[Drift].append(event := drift_event(alert))
                if len(self.first_drifts) < MOST_DRIFTS_LISTED:
                    self.first_drifts.append((rows.row.item(alert.row), orjson.loads(event)))
        for kind, path in self._paths.items():
            if path:
                self._write(path, lines[kind])

    def totals(self, settings: Estimator) -> list[str]:
        """In words, how many alerts there were of each kind that was looked for."""
        further = self.drift_reasons["changed-again"]
        counts = [
            (settings.anomalies, self.anomalies.total(), "anomaly", "anomalies"),
            (settings.drift, self.drift_reasons["departed"], "drift", "drifts"),
            (further, further, "further change", "further changes"),
        ]
        return [f"found {count:,} {one if count == 1 else many}" for on, count, one, many in counts if on]

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _located(self, anomaly: Anomaly, rows: FileRows) -> bytes:
        index = 0 if rows.within is None else rows.within.item(anomaly.row)
        return anomaly_event(anomaly, FileOrigin(self._source, rows.row.item(anomaly.row), index))

    def _write(self, path: Path, events: list[bytes]) -> None:
        try:
            # Opened only now, so that a mistyped column leaves the last run's file as it was.
            if path not in self._files:
                self._files[path] = path.open("wb", buffering=0)
            unwritten = memoryview(b"".join(event + b"\n" for event in events))
            while unwritten:
                unwritten = unwritten[self._files[path].write(unwritten) :]
        except OSError as error:
            raise StreamsmoothError(f"{path}: cannot write the events: {error.strerror}") from None
