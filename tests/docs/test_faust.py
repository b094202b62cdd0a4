"""The examples of docs/faust.md, as programs on a real broker."""

import re
import signal
import sys

import numpy as np
import pytest

from streamsmooth import Regression
from streamsmooth.demo.lifetime import Child
from tests.manual import ROOT, blocks
from tests.worker.deployment import START_SECONDS, Deployment, eventually, readings, tally

EXAMPLES = ["faust_estimates.py", "faust_models.py", "embedded_worker.py"]
FAUST_WORKER = ["worker", "--without-web"]


@pytest.fixture
def app(broker, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Deployment(broker.address, name, tmp_path) as deployment:
        yield deployment


def start(app, folder, example, *arguments):
    code = (ROOT / "examples" / example).read_text().replace('"scada"', '"windfarm-scada"')
    code = code.replace("windfarm", app.name).replace("localhost:9092", app.client["bootstrap.servers"])
    (folder / example).write_text(code)
    return app.enter_context(Child(example, [sys.executable, example, *arguments], folder / f"{example}.log"))


def last_values(child):
    child.check()
    return {name: float(value) for name, value in re.findall(r"(T\d+) ([\d.]+) *\n", child.output())}


def test_the_page_shows_the_examples():
    for example, shown in zip(EXAMPLES, blocks("docs/faust.md", "python"), strict=True):
        assert (ROOT / "examples" / example).read_text().endswith(shown)


def test_an_embedded_worker_s_table_and_an_ordinary_agent_both_give_the_published_curves(app, tmp_path):
    topic, records = app.source(), readings(1500, streams=2)
    app.configure({"power_curve": {"topic": topic, "points": [4.0, 8.0, 12.0], "bandwidth": 3}})
    app.settings_file().rename(tmp_path / f"{app.name}.toml")
    app.send(topic, records)
    worker = start(app, tmp_path, "embedded_worker.py")
    worker.wait_for(r"T\d 1 8.0 ", START_SECONDS)
    agent = start(app, tmp_path, "faust_estimates.py", *FAUST_WORKER)
    estimates = app.estimates("power_curve")
    eventually(estimates.counts, tally(records))
    expected = {stream: event["value"][1] for stream, event in estimates.latest().items()}
    # Events round their numbers to a few significant digits.
    expected = pytest.approx(expected, rel=1e-5)
    eventually(lambda: last_values(agent), expected, 90)
    eventually(
        lambda: {k: float(v) for k, v in re.findall(r"(T\d) 1 8.0 (\S+)\n", worker.output())}, expected
    )
    worker.process.send_signal(signal.SIGINT)
    worker.process.wait(15)
    assert "never retrieved" not in worker.output() and "Unclosed" not in worker.output()


def test_a_model_in_an_ordinary_table_goes_on_after_a_restart_as_if_fitted_at_once(app, tmp_path):
    topic, records = app.source(), readings(125, streams=1)
    first, second = records[:120], records[120:]

    def fitted(some):
        wind, power = np.transpose([[each["wind"], each["power"]] for each in some])
        return Regression().fit(wind, power).predict([8.0])[0]

    app.send(topic, first)
    agent = start(app, tmp_path, "faust_models.py", *FAUST_WORKER)
    eventually(lambda: last_values(agent), {"T0": fitted(first)}, START_SECONDS)
    agent.process.terminate()
    agent.process.wait(60)
    agent = start(app, tmp_path, "faust_models.py", *FAUST_WORKER)
    agent.wait_for(rf"(?s)\| {agent.process.pid} .* OK \^", 90)  # Faust has recovered the table
    app.send(topic, second)
    # Faust delivers at least once, so the first record after even a clean stop may be the last before it.
    restarted = agent.wait_for(rf"\[{agent.process.pid}\] \[WARNING\] T0 (\S+) *\n", 90)
    assert float(restarted[1]) in (fitted(first + second[:1]), fitted(first + first[-1:]))
