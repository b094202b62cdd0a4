"""A code for no reading is named whatever its value, and a value that is merely repeated is not."""

import pickle

import numpy as np
import pytest

from streamsmooth.records.select.sentinels import Tally

RANDOM = np.random.default_rng(0)
ROWS = 6000
WIND = 8 * RANDOM.weibull(2, ROWS)
POWER = np.where(WIND < 3, 0, np.minimum(WIND**3, 1500))
FIELDS = {
    "wind": WIND,
    "rounded wind": WIND.round(),
    "calm at the anemometer's offset": WIND.clip(min=2.63),
    "power with 0 and rated": POWER,
    "noisy power": POWER + RANDOM.normal(0, 40, ROWS),
    "off or nearly rated": np.where(WIND < 6, 0, RANDOM.normal(1500, 5, ROWS)),
    "temperature": RANDOM.normal(5, 8, ROWS).round(1),
    "whole degrees down to -1": RANDOM.normal(14, 5, ROWS).round().clip(min=-1),
    "saturated humidity": RANDOM.normal(85, 12, ROWS).round(1).clip(max=99.9),
    "saturated converter": RANDOM.normal(50_000, 12_000, ROWS).round().clip(max=65535),
    "whole milliseconds": np.floor(RANDOM.lognormal(1, 1.5, ROWS)),
    "timeouts": np.where(WIND > 14, 30_000, RANDOM.lognormal(2, 0.3, ROWS)),
    "prices": RANDOM.choice([4.99, 9.99, 19.99, 49.99, 99.99], ROWS),
    "statuses": RANDOM.choice([200, 201, 204, 500], ROWS, p=[0.9, 0.05, 0.03, 0.02]).astype(float),
    "signs": RANDOM.integers(-1, 2, ROWS).astype(float),
    "failed": (WIND > 15).astype(float),
    "ties but for rounding": RANDOM.choice([0.3, 0.1 + 0.2, 0.75], ROWS),
    "constant": np.full(ROWS, 50.0),
}


def sentinels(readings, batches=7):
    tally = Tally()
    for batch in np.array_split(readings, batches):
        tally.add(batch)
    return dict(tally.sentinels())


@pytest.mark.parametrize("field", FIELDS)
def test_legitimate_repeats_are_not_named(field):
    assert sentinels(FIELDS[field]) == {}
    assert sentinels(FIELDS[field][:40]) == {}


@pytest.mark.parametrize("every", [2, 3, 200])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("noisy power", -99.99),
        ("noisy power", 9999),
        ("temperature", -200),
        ("temperature", 850.5),
        ("temperature", 3276.7),
        ("power with 0 and rated", 65535),
        ("power with 0 and rated", -1),
        ("wind", -1),
        ("wind", 99.9),
        ("wind", 3.4e38),
        ("whole milliseconds", 1e20),
        ("failed", -999),
    ],
)
def test_a_sentinel_is_named_with_its_share(field, value, every):
    readings = FIELDS[field].copy()
    readings[::every] = value
    assert sentinels(readings) == {value: 1 / every}


def test_several_are_named_and_as_they_were_written_before_32_bits():
    readings = FIELDS["temperature"].copy()
    readings[:600] = -9999
    readings[600:900] = np.float32(-999.9)
    readings[-1] = -1e9
    assert sentinels(readings) == {-9999: 0.1, -999.9: 0.05}


def test_a_long_file_takes_bounded_memory_and_a_few_late_sentinels_still_show():
    tally = Tally()
    for _ in range(200):
        tally.add(np.where(np.arange(ROWS) % 2, FIELDS["noisy power"] * 2, -99.99))
    tally.add(np.full(4, 65535.0))
    assert len(pickle.dumps(tally)) < 200_000
    # Four standard errors of a share in a sample of 10,000 or more.
    assert dict(tally.sentinels()) == {65535: 4 / 1_200_004, -99.99: pytest.approx(0.5, rel=0.06)}
