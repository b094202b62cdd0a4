"""What the audit asks of anomaly and drift events, and of an estimator whose streams expire."""

import csv
import json
import subprocess
import sys
from collections import Counter, defaultdict

from tests.faults.load import SCATTERED


class Broken(AssertionError):
    """The guarantee does not hold."""


class Alerts:
    """One estimator's, in one generation. Each kind has a topic of its own, and so an order of its own."""

    def __init__(self, name, load):
        self._name, self._load = name, load
        self.seen = defaultdict(list)
        """By kind and stream."""

    def check(self, kind, stream, event):
        earlier = self.seen[kind, stream]
        if event["stream"] != stream:
            raise Broken(f"{self._name}, {stream}: an event of {event['stream']} has its key")
        if earlier and event["count"] <= earlier[-1]["count"]:
            raise Broken(f"{self._name}, {stream}: the count repeated or fell in {kind}, to {event['count']}")
        if kind == "drift" and earlier and "reason" in event:  # which 0.1.0 does not give
            drifting = earlier[-1]["state"] == "started"
            if drifting == (event["reason"] == "departed"):
                raise Broken(f"{self._name}, {stream}: {event['reason']} follows {earlier[-1]['state']}")
        earlier.append(event)

    def compare(self, expected, witness, **overrides):
        """Hold all that came against all that should have, by kind and stream."""
        for kind, stream in self.seen.keys() | expected.keys():
            found, wanted = (
                [event | {"origin": None} | overrides for event in events.get((kind, stream), [])]
                for events in (self.seen, expected)
            )
            if not stream.startswith(SCATTERED) and found != wanted:
                odd = [each for each in found + wanted if each not in found or each not in wanted][:2]
                raise Broken(f"{self._name}, {stream}: {kind} differs from {witness}, as in {odd}")

    def check_origins(self):
        origins = Counter()
        for (kind, stream), events in self.seen.items():
            for event in events if kind == "anomalies" else ():
                topic, partition, offset, index = origin = tuple(event["origin"].values())
                origins[origin] += 1
                sent = self._load.delivered.get((topic, partition, offset))
                if (sent, index, origins[origin]) != ((stream, event["x"]["wind"]), 0, 1):
                    raise Broken(f"{self._name}, {stream}: {origin} is repeated, or is not {event['x']}")

    def compare_with_fit(self, settings_file, folder):
        with (folder / "ledger.csv").open("w") as file:
            rows = ((stream, *record) for stream, records in self._load.ledger.items() for record in records)
            csv.writer(file).writerows([("turbine", "wind", "power", "minutes", "time"), *rows])
        paths = {kind: folder / f"{kind}.jsonl" for kind in ("anomalies", "drift")}
        command = [sys.executable, "-m", "streamsmooth", "fit", file.name, "--time=time", "--format=json"]
        command += [f"--config={settings_file}", f"--estimator={self._name}"]
        command += [f"--{kind}-to={path}" for kind, path in paths.items()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        expected = defaultdict(list)
        for kind, path in paths.items():
            for event in map(json.loads, path.read_text().splitlines()):
                expected[kind, event["stream"]].append(event)
        # A file knows nothing of resets.
        self.compare(expected, "fit's", generation=None)


class Lives:
    """When a stream expires depends on the timing, so only the order of its events is known."""

    def __init__(self):
        self._latest, self._ended = {}, set()
        self.returns = 0

    def check(self, stream, value):
        if value is None:
            self._ended.add(stream)
            return
        event = json.loads(value)
        now, before = (event["generation"], event["count"]), self._latest.get(stream, (0, 0))
        if now <= before:
            raise Broken(f"{stream}: the count repeated or fell, from {before} to {now}")
        if stream in self._latest and (now[0] > before[0]) != (stream in self._ended):
            raise Broken(
                f"{stream}: a new generation must follow a tombstone, and only that: {before}, {now}"
            )
        self.returns += stream in self._ended
        self._latest[stream] = now
        self._ended.discard(stream)
