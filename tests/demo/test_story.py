"""The demo's own seed, fault and settings, through the engine alone."""

import re
import tomllib
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import pytest
from rich.console import Console

from streamsmooth.cli.demo.frame import Frame
from streamsmooth.demo import farm
from streamsmooth.demo.pipeline import ESTIMATOR, FAULT, SEED, Received
from streamsmooth.engine.alerts import Drift
from streamsmooth.engine.engine import Engine
from streamsmooth.engine.observations import Observations
from streamsmooth.records.events.encoding import Origin, anomaly_event, drift_event, estimate_event
from streamsmooth.settings.estimator import Estimator


def receive(days):
    """What a subscriber has received after so many days, and every drift event."""
    settings = tomllib.loads(ESTIMATOR)["estimators"]["power_curve"]
    del settings["topic"]
    estimator = Estimator.checked(settings)
    engine, received, drifts = Engine("power_curve", estimator), Received(), []
    names, periods = [turbine.name for turbine in farm.TURBINES], farm.readings(SEED, FAULT)
    for stretch in (FAULT.day - 1, days - FAULT.day + 1):
        rows = [row for period in islice(periods, stretch * farm.READINGS_A_DAY) for row in period]
        stream, wind, power = np.array([(names.index(r["turbine"]), r["wind"], r["power"]) for r in rows]).T
        engine.fold(Observations(names, stream.astype(np.int32), wind[:, None], power, np.empty(0)))
        for alert in engine.take_alerts():
            if isinstance(alert, Drift):
                drifts.append(orjson.loads(drift_event(alert)))
                received.add("drift", drifts[-1])
            else:
                received.add(
                    "anomalies", orjson.loads(anomaly_event(alert, Origin("scada", 0, alert.row, 0)))
                )
        for name in names:
            received.add("estimates", orjson.loads(estimate_event(engine.curve(name), estimator)))
    return received, drifts


def test_the_loss_is_caught_within_days_and_no_other_turbine_drifts():
    _, [drift] = receive(days=90)
    assert (drift["stream"], drift["state"]) == (FAULT.turbine, "started")
    assert FAULT.day <= farm.day_of(drift["count"]) <= FAULT.day + 4
    # The recent curve still holds some readings from before the fault, so it falls a little short.
    assert drift["change"] / drift["reference"] == pytest.approx(-FAULT.loss, abs=0.04)


def test_the_smallest_usual_terminal_shows_the_catch_and_the_anomalies():
    received, [drift] = receive(days=20)
    console = Console(width=80, height=24)
    with console.capture() as capture:
        console.print(Frame(received, "http://127.0.0.1:8080", "A footer"))
    shown = capture.get()
    assert len(shown.splitlines()) <= 24
    assert f"T02 is {-drift['change']:.0f} kW short at {drift['at']['wind']:.1f} m/s" in shown
    assert f"T02 on day {FAULT.day - 1}" in shown
    counts = {turbine: int(count) for turbine, count in re.findall(r"(T0\d) .* m/s +(\d+)\n", shown)}
    assert counts == {turbine.name: received.anomalies[turbine.name] for turbine in farm.TURBINES}
    assert max(counts, key=counts.get) == FAULT.turbine


def test_the_docs_show_the_demos_own_estimator():
    assert ESTIMATOR in (Path(__file__).parents[2] / "docs/demo.md").read_text()
