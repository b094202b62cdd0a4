"""A drift names what has moved, and says where and by how much."""

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from benchmarks.change.simulating import alerts, drifts

CHANGE, ROWS = 10_000, 12_000
CHANGES = {
    "centre": lambda errors: errors + 1.5,
    "spread": lambda errors: 2 * errors,
    "upper-tail": lambda errors: np.where(errors > 1.5, errors / 10 + 10, errors),
    "lower-tail": lambda errors: np.where(errors < -1.5, errors / 10 - 10, errors),
}
"""Of standard normal errors."""
MEASURES = {
    "centre": np.mean,
    "spread": lambda sample: np.ptp(np.quantile(sample, [0.1, 0.9])),
    "upper-tail": lambda sample: np.quantile(sample, 0.99),
    "lower-tail": lambda sample: np.quantile(sample, 0.01),
}
NORMAL = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)


def first_drifts(aspect, axes, regression):
    """For each of ten seeds, the first drift after the errors change. A density's are its last axis."""
    found = []
    for random in map(default_rng, range(10)):
        x, errors = random.uniform(size=(ROWS, axes)), random.normal(size=ROWS)
        errors[CHANGE:] = CHANGES[aspect](errors[CHANGE:])
        data = (x, 5 * x.sum(axis=1) + errors) if regression else (np.c_[x[:, 1:], errors], None)
        found.append(next(event for event in drifts(*data) if event.row >= CHANGE))
    assert all(event.row < CHANGE + 800 for event in found)
    named = [event for event in found if event.moved == aspect]
    assert len(named) >= 9
    return named


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("aspect", CHANGES)
def test_a_regression_names_and_measures_what_moved(aspect, axes):
    found = first_drifts(aspect, axes, regression=True)
    truth = MEASURES[aspect](CHANGES[aspect](NORMAL)) - MEASURES[aspect](NORMAL)
    # The place is where the change looks largest, which overstates it a little.
    assert np.median([event.change for event in found]) == pytest.approx(truth, rel=0.2)
    curve = [0 if aspect == "spread" else 5 * sum(event.at.values()) for event in found]
    references = np.subtract([event.reference for event in found], curve)
    assert np.median(references) == pytest.approx(MEASURES[aspect](NORMAL), abs=0.3)
    assert all(event.field == "y" and event.change == event.recent - event.reference for event in found)


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("aspect", CHANGES)
def test_a_density_names_what_moved_and_gives_its_quantiles(aspect, axes):
    found = first_drifts(aspect, axes, regression=False)
    field = "ab"[axes - 1]
    assert all(event.field == field for event in found)
    for share in found[0].quantiles:
        truth = [np.quantile(sample, share) for sample in (NORMAL, CHANGES[aspect](NORMAL))]
        # Of 300 rows, three lie beyond an outer quantile.
        assert np.median([event.quantiles[share] for event in found], axis=0) == pytest.approx(truth, abs=0.4)
    if side := {"upper-tail": 1, "lower-tail": -1}.get(aspect):
        assert all(side * event.at[field] > 2.3 and event.change > 0 for event in found)


def test_drift_of_a_density_and_on_two_axes():
    x = default_rng(7).normal(size=(14_000, 2))
    y = x.sum(axis=1) + default_rng(8).normal(0, 0.3, 14_000)
    y[10_000:] += 0.3 * (x[10_000:, 1] > 0.5)
    (started,) = alerts(x, y, drift=True)
    assert 10_000 < started.row < 11_000 and started.at["b"] > 0.3 and started.change > 0
    x[10_000:] *= 1.5
    (started,) = alerts(x[:, 0], None, drift=True)
    assert 10_000 < started.row < 12_000 and abs(started.at["a"]) < 1 and started.change < 0
