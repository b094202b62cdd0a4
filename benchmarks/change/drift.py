"""False alarms and delays of the drift charts, beside River's detectors on the same residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from river import drift

from benchmarks.accuracy.fitting import curve_of
from benchmarks.change.simulating import NOISE, drift_starts, stationary
from streamsmooth.arrays import Floats

MOST_FALSE_ALARMS = 0.2
_STATIONARY, _BEFORE, _AFTER = 100_000, 10_000, 10_000
Detector = Callable[[Floats, Floats], list[int]]


class Change(NamedTuple):
    """A shift of half a noise deviation, where x is below `up_to`."""

    correlation: float
    up_to: float
    most_delay: float


CHANGES = {
    "Independent": Change(0, 1, 1000),
    "AR(0.9)": Change(0.9, 1, 3000),
    "Independent, a quarter of x": Change(0, 0.25, np.inf),
    "AR(0.9), a quarter of x": Change(0.9, 0.25, np.inf),
}


def _river(new: Callable[[], drift.ADWIN | drift.PageHinkley]) -> Detector:
    """With River's defaults, on the residuals from the curve before the change, in noise deviations."""

    def detect(x: Floats, y: Floats) -> list[int]:
        curve, detector, rows = curve_of(x[:_BEFORE], y[:_BEFORE]), new(), []
        for row, residual in enumerate(
            ((y - np.interp(x, curve.points["a"], curve.band.value)) / NOISE).tolist()
        ):
            detector.update(residual)
            if detector.drift_detected:
                rows.append(row)
        return rows

    return detect


DETECTORS: dict[str, Detector] = {
    "streamsmooth": drift_starts,
    "ADWIN": _river(drift.ADWIN),
    "Page-Hinkley": _river(drift.PageHinkley),
}


def false_alarms(detect: Detector, correlation: float, runs: int, seed: int) -> float:
    """In 100,000 stationary observations."""
    random = np.random.default_rng(seed)
    return float(np.mean([len(detect(*stationary(random, _STATIONARY, correlation))) for _ in range(runs)]))


def median_delay(detect: Detector, change: Change, runs: int, seed: int) -> float:
    """From the change to the first alarm after it. One that is missed for 10,000 observations is infinite."""
    random, delays = np.random.default_rng(seed), []
    for _ in range(runs):
        x, y = stationary(random, _BEFORE + _AFTER, change.correlation)
        y[_BEFORE:] += NOISE / 2 * (x[_BEFORE:] < change.up_to)
        delays.append(min((row + 1 - _BEFORE for row in detect(x, y) if row >= _BEFORE), default=np.inf))
    return float(np.median(delays))
