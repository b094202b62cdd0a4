import subprocess
import sys
from dataclasses import replace

import pytest

from streamsmooth.engine.alerts import Anomaly, Drift
from streamsmooth.records.events.encoding import Origin, anomaly_event, drift_event
from tests.kafka.cluster import Cluster

TAIL = [sys.executable, "-m", "streamsmooth", "tail"]
ABOUT = "curve", "T\x1b1", 1, 0, 1690847400000.0, 4464
HEAD = "curve  T\\x1b1  2023-07-31T23:50:00Z  n=4,464  "
FOUND = "centre", "power", {"wind": 12.5}, 2000.2, 1800.1, -200.1, {0.5: (2001.0, 1799.0)}
DRIFT = Drift(*ABOUT, "started", "departed", *FOUND)
ANOMALY = Anomaly(*ABOUT, {"wind": 9.0}, 3.5, 900.4, 800.0, 1000.0, -30.0)


@pytest.fixture
def cluster(broker, name):
    return Cluster(broker.address, name)


def test_it_shows_the_standing_drift_and_every_new_anomaly(cluster, tmp_path):
    topics = {kind: f"{cluster.name}.{kind}.curve" for kind in ("estimates", "anomalies", "drift")}
    for topic in topics.values():
        cluster.create(topic)

    def publish(*alerts):
        kind, event = (
            ("drift", drift_event)
            if isinstance(alerts[0], Drift)
            else ("anomalies", lambda a: anomaly_event(a, Origin("scada", 0, 0, 0)))
        )
        cluster.produce(topics[kind], [(alert.stream.encode(), event(alert)) for alert in alerts])

    publish(replace(DRIFT, state="ended", reason="recovered"), DRIFT)
    publish(replace(ANOMALY, y=1.0))
    config = cluster.write_settings(tmp_path, "anomalies = 0.001\ndrift = true")
    with subprocess.Popen([*TAIL, config], stdout=subprocess.PIPE, text=True) as tail:
        try:
            lines = [tail.stdout.readline()]
            publish(ANOMALY, replace(ANOMALY, y=7.0))
            lines += [tail.stdout.readline() for _ in range(2)]
        finally:
            tail.kill()
    assert lines == [
        f"{HEAD}drift started: centre of power -200 (-10%) at wind = 12.5, from 2000 to 1800\n",
        f"{HEAD}anomaly: 3.5 at wind = 9, expected 900, score -30\n",
        f"{HEAD}anomaly: 7 at wind = 9, expected 900, score -30\n",
    ]


def test_asking_for_a_kind_that_is_off_is_an_error(cluster, tmp_path):
    done = subprocess.run(
        [*TAIL, cluster.write_settings(tmp_path), "--only", "drift"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (
        2,
        "error: --only drift: needs the setting drift, which is off for curve\n",
    )
