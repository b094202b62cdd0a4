import pytest

from tests.worker.deployment import Deployment


@pytest.fixture
def deploy(name, tmp_path):
    """Makes an app on a given broker. Its workers' logs are shown if the test fails."""
    made = []

    def on(broker):
        made.append(Deployment(broker.address, name, tmp_path))
        return made[-1]

    yield on
    for deployment in made:
        deployment.close()
        for number, worker in enumerate(deployment.workers):
            print(f"worker {number}:\n{worker.log}")


@pytest.fixture
def app(deploy, broker):
    return deploy(broker)
