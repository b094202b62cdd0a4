"""Awkward things that happen to real streams, each simulated and checked for the alerts that it should raise.

An incident takes a random generator, and says whether the alerts were right.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.accuracy.shapes import autoregressive, wave
from benchmarks.change.simulating import NOISE, Simulated, alerts, drifts_among, power_at, stationary
from streamsmooth.arrays import Floats
from streamsmooth.engine.alerts import Anomaly, Drift

_CHANGE, _ROWS = 6000, 12_000
_PROMPT = 800  # rows: two times the least that an alarm takes
_WILD = 1e9


def _watch(x: Floats, y: Floats | None, **settings: Any) -> tuple[set[int], list[Drift]]:
    """The rows that are flagged, and the drift events."""
    found = alerts(x, y, anomalies=0.001, drift=True, **settings)
    return {alert.row for alert in found if isinstance(alert, Anomaly)}, drifts_among(found)


def _started(drifts: list[Drift], change: int, within: int = _PROMPT) -> Drift | None:
    """The first start of a drift soon after a change."""
    return next((d for d in drifts if d.state == "started" and change <= d.row < change + within), None)


def _slow_requests(random: Generator, *, timeouts: bool, log: bool) -> bool:
    """The slowest tenth take eight times as long, or one in twenty times out. The drift is in the tail."""
    ms = random.lognormal(4, 0.35, _ROWS)
    slow, later = np.quantile(ms, 0.9), ms[_CHANGE:]
    if timeouts:
        later[random.uniform(size=later.size) < 0.05] = 20_000
    else:
        later[later > slow] *= 8
    drift = _started(_watch(ms, None, transform={"a": "log"} if log else {})[1], _CHANGE)
    return drift is not None and drift.moved == "upper-tail" and drift.at["a"] > float(slow)


def _leaving_zero(random: Generator, *, share: float) -> bool:
    """A y that was always 0 is 1 in a share of the rows. It drifts, and the first five are flagged."""
    y = 1.0 * (random.uniform(size=_ROWS) < share) * (np.arange(_ROWS) >= _CHANGE)
    flagged, drifts = _watch(random.uniform(size=_ROWS), y)
    odd = np.flatnonzero(y).tolist()
    return _started(drifts, _CHANGE) is not None and set(odd[:5]) <= flagged and min(flagged) == odd[0]


def collapsing(random: Generator, start: int) -> Simulated:
    """A level of 500 that falls by 3% at row 10,000, and by 30% more for 1,000 rows from `start`."""
    y = 500 + random.normal(0, 10, 60_000)
    y[10_000:] -= 15
    y[start : start + 1000] -= 150
    return Simulated(random.uniform(size=y.size), y)


def _collapse_in_a_drift(random: Generator, *, start: int) -> bool:
    """Both ends of the collapse are reported, and only the level that lasted becomes the reference."""
    drifts = _watch(*collapsing(random, start))[1]
    collapse, recovery = _started(drifts, start), _started(drifts, start + 1000, 1500)
    ended = [drift for drift in drifts if drift.state == "ended" and drift.row > 10_000]
    if not (collapse and recovery and ended) or ended[0].row < recovery.row:
        return False
    # Each level is told from the others by far.
    misses = collapse.recent - 335, recovery.recent - 485
    adopted = ended[0].reason == "became-reference" and abs(ended[0].reference - 485) < 5
    return adopted and max(map(abs, misses)) < 15


def _shift_after_a_wild_value(random: Generator) -> bool:
    x, y = stationary(random, 62_000)
    y[4000] = _WILD
    y[60_000:] += 5 * NOISE
    flagged, drifts = _watch(x, y)
    return 4000 in flagged and _started(drifts, 60_000) is not None


def _wild_value_in_the_warmup(random: Generator) -> bool:
    """The stream keeps to its rate, and has no drift."""
    x, y = stationary(random, 200_000)
    y[80] = _WILD
    flagged, drifts = _watch(x, y, half_life=5000)
    return 0.0007 <= len(flagged) / y.size <= 0.0015 and not drifts


def _stuck_sensor(random: Generator) -> bool:
    """One row repeats 5,000 times. Nine in ten later outliers of five deviations are flagged."""
    x, y = stationary(random, 120_000)
    x[15_000:20_000], y[15_000:20_000] = x[15_000], y[15_000]
    outliers = np.arange(22_000, 112_000, 3000)
    y[outliers] = wave(x[outliers]) + 5 * NOISE * random.choice([-1, 1], outliers.size)
    return len(_watch(x, y)[0] & set(outliers.tolist())) >= 0.9 * outliers.size


def _turbine(random: Generator, rows: int, correlation: float = 0) -> Simulated:
    """Its noise grows with its power, and is exactly 0 in a calm."""
    wind = 9 * random.weibull(2, rows)
    power = power_at(wind)
    return Simulated(wind, power + np.minimum(power / 10, 25) * autoregressive(random, correlation, (rows,)))


def _spike_among_zeros(random: Generator) -> bool:
    """The spike is flagged, and no zero of a calm."""
    wind, power = _turbine(random, _ROWS)
    wind[_CHANGE], power[_CHANGE] = 1.5, 700
    return [row for row in _watch(wind, power)[0] if wind[row] < 3] == [_CHANGE]


def _spikes_in_time(random: Generator) -> bool:
    """With time as x, nine in ten spikes of 100 deviations are flagged."""
    seconds = 1.8e9 + 30 * np.arange(_ROWS, dtype=float)
    y = 4 * np.sin(seconds / 9000) + random.normal(0, 0.2, _ROWS)
    spikes = np.arange(1400, 11_400, 500) + random.integers(100, size=20)
    y[spikes] += 20
    return len(_watch(seconds, y)[0] & set(spikes.tolist())) >= 0.9 * spikes.size


def _derating(random: Generator) -> bool:
    """A turbine is held to 1,000 kW for 8,000 rows, in dependent noise. Both ends are reported."""
    wind, power = _turbine(random, 24_000, 0.7)
    power[10_000:18_000] -= (power_at(wind[10_000:18_000]) - 1000).clip(min=0)
    drifts = _watch(wind, power)[1]
    derating, last = _started(drifts, 10_000), [drift for drift in drifts if drift.row < 20_000][-1:]
    if derating is None or not (derating.change < -250 and derating.at["a"] > 10.5):
        return False
    return last[0].reason == "recovered" and last[0].row > 18_000


INCIDENTS: dict[str, Callable[[Generator], bool]] = {
    "The slowest 10% get slower": partial(_slow_requests, timeouts=False, log=False),
    "The same on a log axis": partial(_slow_requests, timeouts=False, log=True),
    "5% time out": partial(_slow_requests, timeouts=True, log=False),
    "5% time out, on a log axis": partial(_slow_requests, timeouts=True, log=True),
    "A step from a flat baseline": partial(_leaving_zero, share=1),
    "Errors go from none to 20%": partial(_leaving_zero, share=0.2),
    "A collapse during a drift": partial(_collapse_in_a_drift, start=18_000),
    "A collapse just as a drift has lasted 20,000 rows": partial(_collapse_in_a_drift, start=29_600),
    "A shift long after a wild y": _shift_after_a_wild_value,
    "A wild y in the warm-up": _wild_value_in_the_warmup,
    "Outliers after a stuck sensor": _stuck_sensor,
    "A spike among exact zeros": _spike_among_zeros,
    "Spikes with time as x": _spikes_in_time,
    "A derating and its recovery": _derating,
}


def times_right(incident: Callable[[Generator], bool], seeds: range) -> int:
    return sum(incident(np.random.default_rng(seed)) for seed in seeds)
