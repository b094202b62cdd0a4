"""Quantile curves between the targets, and on their way out of the library."""

import json
from functools import cache

import numpy as np
import pytest

from streamsmooth import Density, Estimate, Regression
from streamsmooth.cli.terminal.event_lines import text_line
from streamsmooth.errors import InputError
from streamsmooth.kafka.following import Update

SHARES = [0.1, 0.5, 0.9]
RATED = 1500.1


@cache
def turbine():
    """Power is 0 below 3 m/s and rated above 14, and no wind lies between 17 and 21."""
    random = np.random.default_rng(0)
    wind = random.uniform(0, 25, 20_000)
    wind = wind[(wind < 17) | (wind > 21)]
    power = (200 * (wind - 5 + random.uniform(-1, 1, wind.size))).clip(0, RATED)
    return Regression(x="wind", y="power", quantiles=SHARES).fit(wind, power)


def given(points, curves, **fields):
    """The estimate of an event with these quantile curves, whose mean is known at every target."""
    event = json.loads(turbine().estimate().to_json())
    band = dict.fromkeys(["value", "lower", "upper", "stderr"], [1.0] * len(points))
    event |= band | {"effective_count": band["value"], "derivatives": {"wind": band}, "notes": []}
    event |= {"points": {"wind": points}, "bandwidth": {"wind": 1}, "bandwidths": {}, **fields}
    event["quantile_curves"] = {
        share: dict.fromkeys(["value", "lower", "upper"], values) for share, values in curves.items()
    }
    return Estimate.from_json(json.dumps(event))


def fan_at(estimate, x):
    return np.array([estimate.at(x, quantile=share) for share in estimate.quantile_curves])


@pytest.mark.parametrize("share", SHARES)
def test_a_model_and_its_event_give_the_same_true_quantile(share):
    wind = np.linspace(7, 10, 31)
    found = turbine().predict(wind, quantile=share)
    assert np.array_equal(found, Estimate.from_json(turbine().estimate().to_json()).at(wind, quantile=share))
    # A tenth of the distance between these quantiles.
    assert found == pytest.approx(200 * (wind - 6 + 2 * share), abs=16)


def test_at_its_targets_a_curve_is_the_events():
    estimate = turbine().estimate()
    frame = estimate.to_frame()
    for share, band in estimate.quantile_curves.items():
        np.testing.assert_array_equal(estimate.at(estimate.points["wind"], quantile=share), band.value)
        np.testing.assert_array_equal(frame[f"q{share}.upper"], band.upper)


def test_curves_stay_exactly_on_a_plateau_and_are_unknown_where_the_mean_is():
    wind = np.linspace(-5, 30, 3501)
    fan = fan_at(turbine().estimate(), wind)
    unknown = np.isnan(turbine().predict(wind))
    assert unknown[(wind > 18.5) & (wind < 19.5)].all()
    assert (np.isnan(fan) == unknown).all()
    assert set(fan[:, ~unknown & (wind < 2.5)].flat) == {0}
    assert set(fan[:, ~unknown & (wind > 15)].flat) == {RATED}


@pytest.mark.parametrize("transform", [{}, {"power": "log"}, {"wind": "log"}])
def test_curves_that_touch_never_cross_between_or_beyond_their_targets(transform):
    random = np.random.default_rng(1)
    values = 1.1 + random.choice([0, 0, 0.01, 7], (4, 30)).cumsum(axis=0)
    curves = dict(zip(["0.2", "0.4", "0.6", "0.8"], values.tolist(), strict=True))
    estimate = given(random.permutation(np.arange(5.0, 35)).tolist(), curves, transform=transform)
    assert (np.diff(fan_at(estimate, np.linspace(4.6, 34.4, 3000)), axis=0) >= 0).all()


def test_a_plateau_survives_a_log_scale_and_stops_a_curve_past_its_last_target():
    curves = {"0.5": [20, 30, 42], "0.9": [43, 43, 43]}
    estimate = given([1, 2, 3], curves, transform={"power": "log"})
    assert set(estimate.at(np.linspace(0.6, 3.4, 99), quantile=0.9)) == {43}
    assert estimate.at([3.4], quantile=0.5) == 43


def test_a_power_law_is_exact_on_log_scales():
    estimate = given([1, 2, 4], {"0.5": [1, 4, 16]}, transform={"wind": "log", "power": "log"})
    assert estimate.at([1.5, 3], quantile=0.5) == pytest.approx([2.25, 9])


def test_a_curve_joins_up_round_its_period():
    estimate = given([0, 1, 2, 3], {"0.5": [10, 5, 5, 20]}, period={"wind": 4})
    before, after, wrapped = estimate.at([-0.5, 3.5, 8], quantile=0.5)
    assert 10 < before == after < 20
    assert wrapped == 10


def test_an_unknown_quantile_takes_no_value_from_another():
    estimate = given([1, 2, 3], {"0.5": [1, 2, 3], "0.99": [9, None, None]})
    np.testing.assert_array_equal(fan_at(estimate, [1, 2.5]), [[1, 2.5], [9, np.nan]])


@pytest.mark.parametrize("period", [{}, {"wind": 360}])
def test_a_lone_target_is_not_continued_flat(period):
    estimate = given([5], {"0.5": [8]}, period=period)
    assert np.isfinite(estimate.at([5.3]))
    np.testing.assert_array_equal(estimate.at([5, 5.3], quantile=0.5), [8, np.nan])


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_tiny_stream_gives_its_constant_or_nothing_and_can_be_drawn(rows):
    model = Regression(quantiles=SHARES).fit(np.arange(rows), np.full(rows, 7.0))
    x = [0, 0.5, np.nan, np.inf]
    expected = np.where(np.isnan(model.predict(x)), np.nan, 7)
    np.testing.assert_array_equal(model.predict(x, quantile=0.5), expected)
    assert model.estimate().plot().data


def test_rounding_does_not_hide_which_quantile_is_meant():
    exact = turbine().predict([8], quantile=0.1)
    assert (
        turbine().predict([8], quantile=1 - 0.9) == turbine().predict([8], quantile=np.float32(0.1)) == exact
    )


@pytest.mark.parametrize("quantile", [0.25, 50, 0, np.nan, "0.5", [0.5]])
def test_a_quantile_that_was_not_asked_for_is_refused_with_those_that_were(quantile):
    with pytest.raises(InputError, match=r"quantile: must be one of .* \[0.1, 0.5, 0.9\], got"):
        turbine().predict([8], quantile=quantile)


@pytest.mark.parametrize(
    ("model", "words"), [(Regression(), "needs the setting quantiles"), (Density(), "is for a regression")]
)
def test_a_model_without_quantile_curves_says_so(model, words):
    with pytest.raises(InputError, match=words):
        model.fit([1, 2, 3], [1, 2, 3]).predict([2], quantile=0.5)


def test_a_geometric_mean_is_named_in_the_frame_and_by_tail():
    estimate = given([1, 2], {"0.99": [30, 40]}, transform={"power": "log"})
    assert set(estimate.to_frame()["average"]) == {"geometric mean"}
    line = text_line(Update("estimates", "curve", "all", estimate.to_json().encode()))
    assert line.endswith("wind 1 to 2, geometric mean of power 1, p99 30 to 40")
