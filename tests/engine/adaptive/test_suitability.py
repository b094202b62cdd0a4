"""Data on which a bandwidth for each target would go wrong."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.fitting import curve_of
from benchmarks.accuracy.one_axis import modes_of
from streamsmooth import Regression


@pytest.mark.parametrize("start", [0.1, 1, 3, 10])
@pytest.mark.parametrize("idle", [50, 2000])
def test_a_repeated_x_beside_a_gap_has_its_own_mean(start, idle):
    random = np.random.default_rng(0)
    x = random.permutation(np.r_[np.zeros(idle), random.uniform(start, start + 1, 4000)])
    y = np.where(x > 0, np.sin(6 * (x - start)), 0) + random.normal(0, 0.3, x.size)
    assert Regression().fit(x, y).predict([0])[0] == pytest.approx(0, abs=4 * 0.3 / idle**0.5)


@pytest.mark.parametrize("seed", range(4))
def test_partly_rounded_x_shows_no_comb(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=15_000)
    x = np.where(random.random(x.size) < 0.1, x.round(1), x)
    assert modes_of(curve_of(x).band.value) <= 2


def test_a_spike_between_the_targets_keeps_its_mass():
    random = np.random.default_rng(11)
    curve = curve_of(np.r_[random.normal(0, 1, 2000), random.normal(8 + random.random(), 0.003, 2000)])
    assert np.trapezoid(curve.band.value, curve.points["a"]) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("law", [stats.laplace(), stats.gamma(3)], ids=["a cusp", "a foot"])
def test_a_simultaneous_band_holds_a_whole_density(law):
    random = np.random.default_rng(5)
    held = []
    for _ in range(60):
        curve = curve_of(law.rvs(5000, random_state=random), intervals="simultaneous")
        truth = law.pdf(curve.points["a"])
        held.append(((curve.band.lower <= truth) & (truth <= curve.band.upper)).all())
    assert np.mean(held) >= 0.9


def test_a_densitys_simultaneous_band_is_that_of_one_bandwidth():
    x = np.random.default_rng(1).normal(size=5000)
    default, one = (curve_of(x, intervals="simultaneous", bandwidth=rule) for rule in ("auto", "global"))
    assert default.bandwidths and (default.band.value != one.band.value).any()
    assert np.array_equal(default.band[1:], one.band[1:])


def test_a_target_without_a_value_counts_no_rows():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(0, 0.3, 3000), random.uniform(0.7, 1, 3000)]
    curve = curve_of(x, x + random.normal(0, 0.3, x.size), points=[0.2, 0.5, 0.8, 5])
    assert curve.bandwidths and (curve.effective_count > 0).tolist() == [True, False, True, False]
