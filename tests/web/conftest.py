import uuid

import pytest

from tests.kafka.cluster import Cluster
from tests.web.served import ODD_NAMES, Served, anomaly, drift, estimate, settings_file

OTHERS = {
    "density": 'x = "wind"',
    "map": 'x = ["wind", "heat"]\ny = "power"',
    "slices": 'x = ["wind", "heat", "damp"]\ny = "power"',
    "empty": 'x = "wind"',
    "fan": 'x = "wind"\ny = "power"\nquantiles = [0.1, 0.5, 0.9]',
}


@pytest.fixture
def cluster(broker, name):
    return Cluster(broker.address, name)


@pytest.fixture(scope="session")
def stocked(broker, tmp_path_factory):
    """One `serve` for all the tests that change nothing."""
    cluster = Cluster(broker.address, f"app-{uuid.uuid4().hex[:10]}")
    topics = {
        "estimates.curve": [*map(estimate, ["T01", "T02", "T03", *ODD_NAMES]), (b"junk", b"[1")],
        "anomalies.curve": [
            anomaly("T01", 2, "2025-04-06T10:40:00.500Z"),
            anomaly("T02", 9, "2025-04-06T10:40:00Z"),
            (None, b"junk"),
            *(anomaly(name, 1, "2025-04-05T00:00:00Z") for name in ODD_NAMES),
        ],
        "drift.curve": [drift("T01", 1), drift("T02", 2), drift("T01", 3, "ended")],
        "estimates.fan": [estimate(stream, "fan") for stream in ("T01", "T02")],
        **{f"estimates.{kind}": [estimate("all", kind)] for kind in ("density", "map", "slices")},
    }
    for suffix, records in topics.items():
        cluster.create(f"{cluster.name}.{suffix}")
        cluster.produce(f"{cluster.name}.{suffix}", records)
    tables = "".join(f'[estimators.{name}]\ntopic = "scada"\n{keys}\n' for name, keys in OTHERS.items())
    more = f"anomalies = 0.001\ndrift = true\n{tables}"
    with Served(settings_file(cluster, tmp_path_factory.mktemp("stocked"), more)) as served:
        yield served
