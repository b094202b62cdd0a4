import dataclasses
import json
from itertools import combinations_with_replacement

import numpy as np
import pytest

from streamsmooth.engine.curve import Band, Curve, QuantileBand
from streamsmooth.records.events.encoding import estimate_event, most_event_bytes
from streamsmooth.records.events.tables import summary_of, table_of
from streamsmooth.records.select.naming import MOST_NAME_CHARACTERS
from streamsmooth.settings.estimator import Estimator

PLAIN = Estimator(x="wind", y="power")


def curve(values, axes=("wind",), degree=1, **changes):
    band, orders = Band(values, values, values, values), range(1, degree + 1)
    slopes = {",".join(name): band for order in orders for name in combinations_with_replacement(axes, order)}
    plain = Curve(
        *("power_curve", "T01", "regression", "power", 1, 4464, 45, 1690847400000.0),
        *(dict.fromkeys(axes, 0.61), 0.95, None, [], dict.fromkeys(axes, values), band, values, slopes, None),
        quantiles={},
    )
    return dataclasses.replace(plain, **changes)


def test_an_event_keeps_every_digit_and_has_null_for_the_undetermined():
    values = [0.1 + 0.2, None, None]
    band = dict.fromkeys(["value", "lower", "upper", "stderr"], values)
    assert json.loads(estimate_event(curve(np.array([0.1 + 0.2, np.nan, np.inf])), PLAIN)) == {
        "schema": 1,
        "estimator": "power_curve",
        "stream": "T01",
        "kind": "regression",
        "y": "power",
        "generation": 1,
        "count": 4464,
        "windows": 45,
        "time": "2023-07-31T23:50:00Z",
        "bandwidth": {"wind": 0.61},
        "level": 0.95,
        "converged": None,
        "notes": [],
        "points": {"wind": values},
        **band,
        "effective_count": values,
        "derivatives": {"wind": band},
    }


def test_an_event_repeats_the_domain_that_is_set_with_null_for_no_bound():
    settings = Estimator(x="wind", y="power", bounds={"wind": [0, np.inf]}, transform={"power": "log"})
    event = json.loads(estimate_event(curve(np.ones(1)), settings))
    assert (event["bounds"], event["transform"]) == ({"wind": [0, None]}, {"power": "log"})
    assert "period" not in event


def test_a_density_reports_the_mass_beyond_its_grid():
    density = curve(np.ones(1), degree=0, kind="density", y=None, time=None, mass_outside=0.25)
    event = json.loads(estimate_event(density, PLAIN))
    assert (event["mass_outside"], event["y"], event["time"]) == (0.25, None, None)


def test_quantiles_are_keyed_by_their_probability_and_fit_the_promised_size():
    density = curve(
        np.ones(1), degree=0, kind="density", y=None, quantiles={0.5: np.float64(3), 0.99: np.nan}
    )
    assert json.loads(estimate_event(density, PLAIN))["quantiles"] == {"0.5": 3, "0.99": None}
    many = {at / 7e100: -1.2345678901234567e-5 for at in range(1, 1000)}
    event = estimate_event(dataclasses.replace(density, quantiles=many), PLAIN)
    assert len(event) <= most_event_bytes(Estimator(x="wind", quantiles=list(many)), 1)


@pytest.mark.parametrize(("axes", "degree", "targets"), [(1, 0, 1), (1, 1, 5000), (2, 3, 100), (4, 5, 2)])
@pytest.mark.parametrize("number", [-1.2345678901234567e-100, -1.2345678901234567e-5])
def test_no_event_is_larger_than_promised(axes, degree, targets, number):
    fields = [f"a long name with a \n for axis {axis}" for axis in range(axes)]
    longest = curve(
        np.full(targets, number), fields, degree, stream="\0" * MOST_NAME_CHARACTERS, estimator="e" * 249
    )
    assert len(estimate_event(longest, PLAIN)) <= most_event_bytes(
        Estimator(x=fields, y="power", degree=degree), targets
    )


def test_an_axis_named_like_a_measure_keeps_its_own_column():
    event = json.loads(estimate_event(curve(np.ones(1), ["value"], points={"value": np.array([7.0])}), PLAIN))
    table = table_of(event)
    assert (table["points.value"], table["value"], table["d(value).lower"]) == ([7], [1], [1])


def test_quantile_curves_are_in_the_event_the_table_and_the_summary():
    band = QuantileBand(*np.array([[5, 8, np.nan], [4, 7, np.nan], [6, 9, np.nan]]))
    event = json.loads(estimate_event(curve(np.ones(3), quantile_curves={0.5: band}), PLAIN))
    arrays = {"value": [5, 8, None], "lower": [4, 7, None], "upper": [6, 9, None]}
    assert event["quantile_curves"] == {"0.5": arrays}
    assert list(table_of(event).items())[-3:] == list(
        zip(["q0.5", "q0.5.lower", "q0.5.upper"], arrays.values(), strict=True)
    )
    assert [row[3:] for row in summary_of([event])] == [["mean of power", "p50"], ["1", "5 to 8"]]


@pytest.mark.parametrize(("quantiles", "targets"), [(1, 5000), (999, 1), (20, 200)])
def test_an_event_with_quantile_curves_is_no_larger_than_promised(quantiles, targets):
    values = np.full(targets, -1.2345678901234567e-5)
    curves = {at / 7e100: QuantileBand(values, values, values) for at in range(1, quantiles + 1)}
    settings = Estimator(x="wind", y="power", quantiles=list(curves))
    event = estimate_event(curve(values, quantile_curves=curves), settings)
    assert len(event) <= most_event_bytes(settings, targets)


def test_each_row_of_a_density_has_its_quantiles_and_an_axis_of_that_name_is_kept():
    density = curve(np.ones(2), ["q0.5"], 0, kind="density", y=None, quantiles={0.5: 3.0, 0.99: np.nan})
    table = table_of(json.loads(estimate_event(density, PLAIN)))
    assert (table["points.q0.5"], table["q0.5"], table["q0.99"]) == ([1, 1], [3, 3], [None, None])


@pytest.mark.parametrize(("field", "average"), [("power", "geometric mean"), ("wind", None)])
def test_only_a_log_scale_for_y_makes_the_value_a_geometric_mean(field, average):
    settings = Estimator(x="wind", y="power", transform={field: "log"})
    event = json.loads(estimate_event(curve(np.ones(1)), settings))
    assert event.get("average") == table_of(event).get("average", [None])[0] == average
    assert summary_of([event])[0][3] == ("geometric mean of power" if average else "power")
