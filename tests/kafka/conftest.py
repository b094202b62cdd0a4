import pytest

from tests.kafka.cluster import Cluster


@pytest.fixture
def cluster(broker, name):
    """The shared broker, with a source topic of two partitions for this test's app."""
    cluster = Cluster(broker.address, name)
    cluster.create(cluster.source, 2)
    return cluster
