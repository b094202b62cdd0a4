import uuid

import pytest

from streamsmooth.demo.broker import Broker

pytest.register_assert_rewrite("tests.worker.deployment", "tests.faults")


@pytest.fixture(scope="session")
def broker():
    """One real Kafka node for the whole run. A test that kills or reconfigures a broker starts its own."""
    with Broker() as running:
        yield running


@pytest.fixture
def name():
    """An app name that no other test uses, so that tests can share the broker."""
    return f"app-{uuid.uuid4().hex[:10]}"
