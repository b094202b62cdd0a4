from itertools import islice

import numpy as np
import pytest
from scipy import stats

from streamsmooth.demo import farm


@pytest.fixture(scope="module")
def months():
    """Wind and power, each with a row for every ten minutes and a column for every turbine."""
    periods = list(islice(farm.readings(seed=1), 120 * farm.READINGS_A_DAY))
    return [np.array([[one[field] for one in period] for period in periods]) for field in ("wind", "power")]


def test_wind_is_weibull_and_persists(months):
    wind = months[0][:, 1]
    shape, _, scale = stats.weibull_min.fit(wind[wind > 0], floc=0)
    # The range of good sites on land.
    assert 1.8 < shape < 2.6
    assert 8 < scale < 11
    assert np.corrcoef(wind[1:], wind[:-1])[0, 1] > 0.9


def test_downtime_takes_its_share_in_long_stops_and_leaves_the_wind_alone(months):
    periods = list(islice(farm.readings(seed=1, downtime=0.1), len(months[0])))
    assert [[one["wind"] for one in period] for period in periods] == months[0].tolist()
    stopped = np.array([[one["power"] < 0 for one in period] for period in periods])
    assert stopped.mean() == pytest.approx(0.1, abs=0.02)  # three standard errors of some 400 stops
    assert stopped[1:][stopped[:-1]].mean() > 0.9


def test_power_rises_from_nothing_to_a_plateau_at_the_rating(months):
    for turbine, wind, power in zip(farm.TURBINES, months[0].T, months[1].T, strict=True):
        load = power / turbine.rated_power
        assert load[wind < 2].mean() < 0.001
        assert 0.1 < load[abs(wind - 8) < 0.5].mean() < 0.6
        assert load[wind > 17].mean() == pytest.approx(1, abs=0.01)  # the meter's own noise is 1.5%
