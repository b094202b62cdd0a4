"""What happens on the demo's farm, the estimator that watches it, and on which day an event falls."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from streamsmooth.demo import farm

SEED = 4
"""A calm start, so that the curves grow towards their plateaus as the wind rises."""
FAULT = farm.Fault("T02", day=15, loss=0.15)
"""The fault comes soon after the drift charts have learnt what is ordinary: 10 days of running."""
_DOWNTIME = 0.1
"""The share of the time that a turbine stands still: enough to spoil a curve that kept those readings."""
_WORKING_WIND = 4  # m/s, from which every turbine that runs gives more than `_IDLE_POWER`
_IDLE_POWER = 5  # kW

ESTIMATOR = f"""\
[estimators.power_curve]
topic = "scada"
stream = "turbine"
x = "wind"
y = "power"
exclude = [{{ wind = {{ min = {_WORKING_WIND} }}, power = {{ max = {_IDLE_POWER} }} }}]
quantiles = [0.1, 0.5, 0.9]
half_life = 1000
anomalies = 0.001
drift = {{ min_change = 100 }}
"""


def periods() -> Iterator[list[farm.Reading]]:
    """Every turbine's reading, for one ten minutes after another. They are the same in every run."""
    return farm.readings(SEED, FAULT, _DOWNTIME)


def is_downtime(reading: farm.Reading) -> bool:
    """Whether `ESTIMATOR` excludes a reading."""
    return reading["wind"] >= _WORKING_WIND and reading["power"] <= _IDLE_POWER


class Calendar:
    """Dates an event by its count, which leaves out downtime. It does so by running the farm again."""

    def __init__(self) -> None:
        self._periods = periods()
        self._counts = {turbine.name: [0] for turbine in farm.TURBINES}
        """Each turbine's count at the end of day 0, 1 and so on."""

    def day_of(self, turbine: str, count: int) -> int:
        """The day, from 1, on which a turbine's curve reaches a count."""
        while self._counts[turbine][-1] < count:
            self._add_day()
        return bisect_left(self._counts[turbine], count)

    def _add_day(self) -> None:
        for counts in self._counts.values():
            counts.append(counts[-1])
        for period in islice(self._periods, farm.READINGS_A_DAY):
            for reading in period:
                self._counts[reading["turbine"]][-1] += not is_downtime(reading)
