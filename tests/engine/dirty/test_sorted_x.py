import numpy as np
import pytest

from benchmarks.accuracy import coverage
from benchmarks.accuracy.fitting import curve_of, targets_of
from benchmarks.accuracy.shapes import wave

LEAST, MOST = coverage.LIMITS


def covered(curve, truth):
    return (curve.band.lower <= truth) & (truth <= curve.band.upper)


@pytest.mark.parametrize("name", [name for name, sweep in coverage.SWEEPS.items() if sweep.count <= 5000])
def test_intervals_cover_values_and_slopes(name):
    shares = coverage.sweep_coverage(coverage.SWEEPS[name], runs=45, seed=11)
    assert all(LEAST <= share <= MOST for share in shares.values()), shares


@pytest.mark.parametrize("direction", [1, -1])
def test_a_long_sweep_has_a_value_and_an_interval_at_every_target(direction):
    x = np.linspace(-3, 40, 80_000)[::direction]
    curve = curve_of(x, np.cos(x / 1.5) + np.random.default_rng(1).normal(0, 0.1, x.size))
    at = targets_of(curve)[:, 0]
    inside = (at >= -3) & (at <= 40)
    # The standard error is about 0.006, and the bias at most 0.015 where cells lie far apart.
    assert np.abs(curve.band.value - np.cos(at / 1.5))[inside].max() < 0.04
    assert np.isfinite(curve.band.stderr[inside]).all()


def test_intervals_follow_a_noise_that_changes_along_the_sweep():
    random = np.random.default_rng(2)
    x = np.linspace(0, 1, 6000)
    ratios = []
    for _ in range(10):
        curve = curve_of(x, wave(x) + random.normal(0, np.where(x < 0.5, 0.1, 1.0)), bandwidth=0.02)
        at = targets_of(curve)[:, 0]
        quiet, noisy = (curve.band.stderr[np.abs(at - middle) < 0.1].mean() for middle in (0.15, 0.85))
        ratios.append(noisy / quiet)
    assert np.mean(ratios) == pytest.approx(10, rel=0.25)  # one run's ratio varies by about 30%


def test_intervals_cover_when_time_is_one_of_two_axes():
    random = np.random.default_rng(3)
    shares = []
    for _ in range(12):
        x = np.column_stack([random.random(6000), np.linspace(0, 1, 6000)])
        curve = curve_of(x, wave(x).sum(axis=1) + random.normal(0, 0.3, len(x)))
        at = targets_of(curve)
        shares.append(covered(curve, wave(at).sum(axis=1))[((at >= 0) & (at <= 1)).all(axis=1)].mean())
    assert LEAST <= np.mean(shares) <= MOST


def test_two_sweeps_are_as_accurate_as_their_rows_shuffled():
    random = np.random.default_rng(4)
    errors = np.zeros(2)
    for _ in range(20):
        x = coverage.ORDERS["two sweeps"](random, 600)
        y = 2 * np.cos(28 * x) + random.normal(0, 0.2, x.size)
        for i, order in enumerate((np.arange(x.size), random.permutation(x.size))):
            curve = curve_of(x[order], y[order])
            errors[i] += np.nanmean((curve.band.value - 2 * np.cos(28 * targets_of(curve)[:, 0])) ** 2)
    assert errors[0] < 1.5 * errors[1]  # the choice of bandwidth sees fewer cells, and is noisier
