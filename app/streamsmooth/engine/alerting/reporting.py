"""Turns the alerts that compiled code has raised for a row into `Anomaly` and `Drift` objects."""

import math

from streamsmooth.core.alerts.monitor import ANOMALY, DRIFT
from streamsmooth.core.alerts.watermark import date_drift
from streamsmooth.engine.alerting import alert_fields
from streamsmooth.engine.alerts import Alert, Anomaly, Drift
from streamsmooth.engine.observations import Observations
from streamsmooth.engine.reading import zeros
from streamsmooth.engine.stream import Stream


def _known(time: float) -> float | None:
    return None if math.isnan(time) else time


def take_alerts(stream: Stream, estimator: str, observations: Observations, row: int) -> list[Alert]:
    """The alerts of a stream's latest row, which are then cleared.

    A stream drifts for as long as its curve or its share of zeros does, so starts and ends still alternate.
    """
    time = float(observations.time[row]) if observations.time.size else math.nan
    about = (
        estimator,
        observations.names[observations.stream[row]],
        int(stream.header["generation"]),
        row,
    )
    sources = [(stream.zeros, zeros.anomaly, zeros.drift)]
    if stream.header["warmed_up"]:
        sources.append((stream.monitor, alert_fields.anomaly, alert_fields.drift))
    alerts: list[Alert] = []
    for record, anomaly, drift in sources:
        raised = record["alert"]
        if not raised:
            continue
        record["alert"] = 0
        if raised & ANOMALY:
            x = dict(zip(stream.design.settings.x, map(float, observations.x[row]), strict=True))
            y = float(observations.y[row]) if stream.basis.regression else None
            alerts.append(Anomaly(*about, _known(time), stream.observations, x=x, y=y, **anomaly(stream)))
        fields = drift(stream) if raised & DRIFT else None
        if fields and not any(other["drifting"] for other, _, _ in sources if other is not record):
            dated = date_drift(stream.header, time, starting=bool(record["drifting"]))
            alerts.append(Drift(*about, _known(dated), stream.observations, **fields))
    return alerts
