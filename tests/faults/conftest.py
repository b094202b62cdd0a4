import os
from contextlib import ExitStack

import pytest

from streamsmooth.demo.runtimes import find_java
from tests.faults.brokers import Brokers
from tests.faults.launcher import Launcher
from tests.faults.rig import Rig


@pytest.fixture(scope="package")
def cluster():
    if not (find_java() or os.environ.get("CI")):
        pytest.skip("the fault harness runs its brokers on Java")
    with Launcher() as launcher, Brokers() as brokers:
        yield brokers, launcher


@pytest.fixture
def rig_of(cluster, name, tmp_path):
    """Makes an app under load, of a given build. Its last workers' logs are shown if the test fails."""
    with ExitStack() as stack:

        def make(build=None):
            rig = Rig(*cluster, name, tmp_path, build=build)
            stack.callback(lambda: print(*(worker.log for worker in rig.workers[-6:]), sep="\n"))
            return stack.enter_context(rig)

        yield make
