"""Streams that do not change seldom drift, whatever their noise."""

import pytest
from numpy.random import default_rng

from benchmarks.accuracy.shapes import wave
from benchmarks.change import drift
from benchmarks.change.simulating import (
    NOISES,
    alerts,
    drift_starts,
    drifts,
)


@pytest.mark.parametrize("detector", [drift.REGRESSION, drift.DENSITY], ids=["regression", "density"])
@pytest.mark.parametrize("noise", NOISES, ids=str)
def test_false_drifts_are_rare(noise, detector):
    assert drift.false_drifts(detector, noise, 30, 11) <= drift.most_false_drifts(noise, detector)


DISCRETE = {
    "small counts": lambda random, x: random.poisson(0.2 + 3 * x),
    "large counts": lambda random, x: random.poisson(20 + 100 * x),
    "rare failures": lambda random, x: random.uniform(size=x.size) < 0.002 + 0.02 * x,
    "failures": lambda random, x: random.uniform(size=x.size) < 0.1 + 0.8 * x,
    "shares of 20": lambda random, x: random.binomial(20, 0.05 + 0.5 * x) / 20,
}


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("kind", DISCRETE)
def test_counts_and_proportions_keep_to_the_same_limit(kind, density):
    random, starts, runs = default_rng(16), 0, 20
    for _ in range(runs):
        x = random.uniform(size=100_000)
        y = DISCRETE[kind](random, x).astype(float)
        starts += len(drift_starts(y, None) if density else drift_starts(x, y))
    assert starts / runs <= 0.3


def test_an_exact_line_has_no_anomalies_and_no_drift():
    x = default_rng(3).uniform(size=20_000)
    assert len(alerts(x, 3 * x + 1, anomalies=0.001, drift=True)) <= 30
    assert not drift_starts(x, 3 * x + 1)


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_move_to_new_ground_on_the_same_curve_drift_only_when_it_changes(seed):
    random = default_rng(seed)
    x = random.uniform(0, 10, 16_000)
    x[10_000:] += 20
    y = x + random.normal(0, 0.2, x.size)
    y[15_000:] += 0.3
    assert 15_000 < drifts(x, y)[0].count <= 15_800


def test_min_change_removes_the_tiny_drifts_of_a_curve_without_noise():
    x = default_rng(17).uniform(size=500_000)
    assert not drifts(x, wave(x), drift={"min_change": 0.1})
