"""False drifts and delays of the drift charts, beside River's detectors on the same residuals."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from river import drift
from river.base import DriftDetector

from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.shapes import wave
from benchmarks.change.simulating import (
    DEPENDENT,
    INDEPENDENT,
    NOISE,
    Noise,
    Simulated,
    drift_starts,
    stationary,
)
from streamsmooth.arrays import Floats

_STATIONARY, _BEFORE, _AFTER = 100_000, 10_000, 10_000


class Detector(NamedTuple):
    alarms: Callable[[Floats, Floats, int], Iterator[int]]
    """The rows of x and y at which it raises one, if it starts at the given row."""
    quiet_rows: int
    """For each of the benchmark's runs, how many stationary rows there is time to show it."""
    history: int = _BEFORE
    """The rows that it sees before a change."""


def _ours(x: Floats, y: Floats, first: int) -> Iterator[int]:
    return (first + row for row in drift_starts(x[first:], y[first:]))


def _ours_on_the_errors(x: Floats, y: Floats, first: int) -> Iterator[int]:
    return (first + row for row in drift_starts((y - wave(x))[first:], None))


def _rivers(new: Callable[[], DriftDetector], x: Floats, y: Floats, first: int) -> Iterator[int]:
    """With River's defaults, on the residuals from the curve before the change, in noise deviations."""
    curve, detector = curve_of(x[:_BEFORE], y[:_BEFORE]), new()
    residuals = (y - np.interp(x, curve.points["a"], curve.band.value)) / NOISE
    for row, residual in enumerate(residuals[first:].tolist(), first):
        detector.update(residual)
        if detector.drift_detected:
            yield row


REGRESSION, DENSITY = Detector(_ours, 200_000), Detector(_ours_on_the_errors, 200_000)
RIVER = {
    "ADWIN": Detector(partial(_rivers, drift.ADWIN), 20_000),
    "Page-Hinkley": Detector(partial(_rivers, drift.PageHinkley), 20_000),
    # It runs a test for each row, and remembers only 100 of them.
    "KSWIN": Detector(partial(_rivers, partial(drift.KSWIN, seed=0)), 200, history=300),
}


def most_false_drifts(noise: Noise, detector: Detector) -> float:
    """The limit, in 100,000 rows."""
    return 0.2 if noise.law == "Gaussian" and detector is REGRESSION else 0.3


def false_drifts(detector: Detector, noise: Noise, runs: int, seed: int) -> float:
    """In 100,000 stationary observations, from streams of at most that many."""
    random, rows = np.random.default_rng(seed), runs * detector.quiet_rows
    lengths = [min(_STATIONARY, rows - start) for start in range(0, rows, _STATIONARY)]
    alarms = sum(len(list(detector.alarms(*stationary(random, length, noise), 0))) for length in lengths)
    return _STATIONARY * alarms / rows


def _shifted(noise: Noise, up_to: float, random: Generator) -> Simulated:
    """By half a noise deviation, where x is below `up_to`."""
    x, y = stationary(random, _BEFORE + _AFTER, noise)
    y[_BEFORE:] += NOISE / 2 * (x[_BEFORE:] < up_to)
    return Simulated(x, y)


def _longer_tail(random: Generator) -> Simulated:
    """The highest 5% of the errors double."""
    x, y = stationary(random, _BEFORE + _AFTER)
    errors = (y - wave(x))[_BEFORE:]
    y[_BEFORE:] += errors * (errors > 1.645 * NOISE)
    return Simulated(x, y)


def _wider(random: Generator) -> Simulated:
    """All errors grow by half."""
    x, y = stationary(random, _BEFORE + _AFTER)
    y[_BEFORE:] += (y - wave(x))[_BEFORE:] / 2
    return Simulated(x, y)


def _no_longer_flat(random: Generator) -> Simulated:
    """y has always been 0, and then is 1 in 5% of the rows."""
    x, y = random.uniform(size=_BEFORE + _AFTER), np.zeros(_BEFORE + _AFTER)
    y[_BEFORE:] = random.uniform(size=_AFTER) < 0.05
    return Simulated(x, y)


class Change(NamedTuple):
    simulate: Callable[[Generator], Simulated]
    most_delay: float


# A shift may take a quarter longer than with release 0.1.0's charts of means, which are made for shifts.
_SLACK = 1.25
_PROMPT = 800  # rows: two times the least that an alarm takes
CHANGES = {
    "Shift": Change(partial(_shifted, INDEPENDENT, 1), _SLACK * 400),
    "Shift, AR(0.9)": Change(partial(_shifted, DEPENDENT, 1), _SLACK * 1400),
    "Shift in a quarter of x": Change(partial(_shifted, INDEPENDENT, 0.25), _SLACK * 600),
    "Shift in a quarter of x, AR(0.9)": Change(partial(_shifted, DEPENDENT, 0.25), _SLACK * 2550),
    "Tail": Change(_longer_tail, _PROMPT),
    "Spread": Change(_wider, _PROMPT),
    "Flat baseline": Change(_no_longer_flat, _PROMPT),
}


def median_delay(detector: Detector, change: Change, runs: int, seed: int) -> float:
    """From the change to the first alarm after it. One that is missed for 10,000 observations is infinite."""
    random, delays = np.random.default_rng(seed), []
    for _ in range(runs):
        alarms = detector.alarms(*change.simulate(random), _BEFORE - detector.history)
        delays.append(next((row + 1 - _BEFORE for row in alarms if row >= _BEFORE), np.inf))
    return float(np.median(delays))
