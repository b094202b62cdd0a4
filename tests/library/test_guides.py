"""Runs the code and the commands of the library's page and the guides, and checks what they claim."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from streamsmooth import Estimate
from streamsmooth.demo.worker_process import start_worker
from tests.worker.deployment import Deployment, Worker, eventually

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def run(command):
    line, _, output = command.partition(" > ")
    printed = subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True, stdout=subprocess.PIPE)
    if output:
        Path(output).write_bytes(printed.stdout)


def estimates_of(lines):
    return {estimate.stream: estimate for estimate in map(Estimate.from_json, lines)}


@pytest.fixture
def follow(broker, name, tmp_path, monkeypatch):
    """Does what a guide says on a real broker, and compares the notebook, the file and the worker."""
    monkeypatch.chdir(tmp_path)

    def guide(page, notebook_models):
        found, text = {}, (DOCS / page).read_text()
        for language, code in blocks(page):
            if language == "python":
                exec(code, found)
            elif language == "toml":
                written = tomllib.loads(code)
                ((estimator, keys),) = written["estimators"].items()
                settings = tmp_path / re.search(r"as\s`(\w+\.toml)`", text)[1]
                code = code.replace(f'name = "{written["name"]}"', f'name = "{name}"')
                code = code.replace(f'topic = "{keys["topic"]}"', f'topic = "{app.source()}"')
                settings.write_text(code.replace("localhost:9092", broker.address) + "[worker]\nport = 0\n")
            else:
                for command in code.splitlines():
                    if command == f"streamsmooth worker {settings.name}":
                        Worker(app.enter_context(start_worker(settings))).ready()
                    else:
                        run(command)
        assert f"`{written['name']}.estimates.{estimator}`" in text
        expected = {stream: model.estimate() for stream, model in notebook_models(found).items()}
        published = app.estimates(estimator)
        eventually(published.counts, {stream: estimate.count for stream, estimate in expected.items()})
        live = map(json.dumps, published.latest().values())
        for source in map(estimates_of, (live, Path("estimates.jsonl").read_text().splitlines())):
            for stream, estimate in expected.items():  # pandas writes JSON to ten decimals
                np.testing.assert_allclose(source[stream].value, estimate.value, rtol=1e-6, atol=1e-9)
        return found

    with Deployment(broker.address, name, tmp_path) as app:
        yield guide


def test_the_power_curve_guide_finds_the_weak_turbine(follow):
    found = follow("guides/power-curve.md", lambda found: found["models"])
    assert found["shortfall"] == pytest.approx(0.08, abs=0.005)  # each curve is sure to about 2 kW in 850
    assert Path("curves.html").stat().st_size


def test_the_latency_guide_finds_the_percentiles_and_the_misses(follow):
    found = follow("guides/latency.md", lambda found: found["models"])
    assert found["search"].quantiles == pytest.approx({0.5: 4.7, 0.99: 273}, rel=0.04)  # sampling error
    assert found["misses"] == pytest.approx(0.2, abs=0.01)
    assert found["models"]["search"].skipped == {"missing": 51}


def test_the_calibration_guide_corrects_a_reading_and_declines_another(follow):
    found = follow("guides/calibration.md", lambda found: {"S1": found["calibration"]})
    assert found["held_out"] == pytest.approx(0.995, abs=0.001)
    np.testing.assert_allclose(found["corrected"], [50, np.nan], atol=0.5)  # a quarter of one row's noise


def test_the_librarys_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    for _, code in blocks("library.md"):
        exec(code, found)
    assert found["first"].estimate().count == 10_000
    np.testing.assert_allclose(found["model"].predict([1.5, 30]), [1, np.nan], atol=0.03)  # the noise
