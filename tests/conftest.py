import os
import uuid

import pytest

from streamsmooth.demo.broker import Broker

pytest.register_assert_rewrite("tests.worker.deployment", "tests.faults")

FIRST = (
    # This one compiles the checkout's kernels. The next three compile code of their own meanwhile, so that
    # two processes do not build the same.
    "tests/formats/test_models.py",
    "tests/docker/test_image.py",
    "tests/engine/dirty/test_bounds.py",
    "tests/formats/test_rolling_upgrade.py",
    # These have files that take a minute or more, which one process would otherwise finish alone.
    "tests/faults/",
    "tests/worker/",
    "tests/web/",
    "tests/security/",
    "tests/test_",
)


def pytest_configure():
    # As the command does. OpenBLAS's idle threads would spin on the core of the other tests.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, start in enumerate(FIRST) if item.nodeid.startswith(start)), len(FIRST))

    items.sort(key=place)


@pytest.fixture(scope="session")
def broker():
    """One real Kafka node for the whole run. A test that kills or reconfigures a broker starts its own."""
    with Broker() as running:
        yield running


@pytest.fixture
def name():
    """An app name that no other test uses, so that tests can share the broker."""
    return f"app-{uuid.uuid4().hex[:10]}"
