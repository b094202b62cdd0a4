"""A simulated wind farm. Like a real one, it reports each turbine's ten-minute mean wind and power."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from streamsmooth.arrays import Flags

READINGS_A_DAY = 144  # one every ten minutes

_WEIBULL_SCALE = 9.5  # m/s: a windy site, so that turbines often reach their rated power
_WEIBULL_SHAPE = 2.2  # near the Rayleigh law's 2, as wind speeds are
_WEATHER_MEMORY = 0.97
"""The correlation of the weather with that of ten minutes before."""
_CUT_IN = 3.0  # m/s, below which a turbine gives no power
_TURBULENCE = 0.12  # the gusts' standard deviation over the mean wind
_AIR_DENSITY_SPREAD = 0.04  # relative, as the weather changes it
_ANEMOMETER_ERROR = 0.3  # m/s
_METER_ERROR = 0.015  # relative
_GUSTS = 20
"""How many independent winds a turbine meets within ten minutes."""
_STOP_READINGS = 18  # The mean length of a stop: three hours.
_STANDBY_POWER = -2.0  # kW: a turbine that stands still draws a little from the grid.


class Reading(TypedDict):
    """One record of the farm's topic."""

    turbine: str
    wind: float
    """Metres a second."""
    power: float
    """Kilowatts."""


class Turbine(NamedTuple):
    """A turbine, with the power in kilowatts that it holds from its rated wind on."""

    name: str
    rated_power: float
    rated_wind: float
    exposure: float
    """The turbine's share of the free wind, which hills and wakes change."""


class Fault(NamedTuple):
    """From the start of a day, counted from 1, a turbine loses a share of its power. No record says so."""

    turbine: str
    day: int
    loss: float


TURBINES = (
    Turbine("T01", 3600, 11.0, 1.04),
    Turbine("T02", 3000, 12.0, 1.00),
    Turbine("T03", 2000, 12.0, 0.98),
    Turbine("T04", 1000, 11.5, 0.95),
)


def readings(seed: int, fault: Fault | None = None, downtime: float = 0) -> Iterator[list[Reading]]:
    """Every turbine's reading, for one ten minutes after another, without end.

    Each turbine stands still for the share `downtime` of the time. No record says when.
    """
    random = np.random.default_rng(seed)
    stops = _stops(random.spawn(1)[0], downtime)
    # Two standard normal AR(1) series: one sets the wind, the other the density of the air.
    weather = random.standard_normal(2)
    for period, stopped in enumerate(stops):
        weather = _WEATHER_MEMORY * weather + math.sqrt(1 - _WEATHER_MEMORY**2) * random.standard_normal(2)
        exceeded = math.erfc(weather[0] / math.sqrt(2)) / 2
        wind = _WEIBULL_SCALE * (-math.log(exceeded)) ** (1 / _WEIBULL_SHAPE)
        losses = {fault.turbine: fault.loss} if fault and period // READINGS_A_DAY + 1 >= fault.day else {}
        air = 1 + _AIR_DENSITY_SPREAD * weather[1]
        running = [_reading(turbine, wind, air, losses.get(turbine.name, 0), random) for turbine in TURBINES]
        yield [
            {**reading, "power": _STANDBY_POWER} if still else reading
            for reading, still in zip(running, stopped, strict=True)
        ]


def _stops(random: np.random.Generator, downtime: float) -> Iterator[Flags]:
    """Which turbines stand still, for one ten minutes after another: a Markov chain for each."""
    restarting = 1 / _STOP_READINGS
    stopping = restarting * downtime / (1 - downtime)
    stopped = np.zeros(len(TURBINES), np.bool_)
    while True:
        yield stopped
        stopped = stopped ^ (random.random(len(TURBINES)) < np.where(stopped, restarting, stopping))


def _reading(turbine: Turbine, wind: float, air: float, loss: float, random: np.random.Generator) -> Reading:
    gusts = wind * turbine.exposure * random.normal(1, _TURBULENCE, _GUSTS)
    # Power grows with the cube of the wind until the blades are pitched to hold the rated power.
    load = np.clip((air * gusts**3 - _CUT_IN**3) / (turbine.rated_wind**3 - _CUT_IN**3), 0, 1).mean()
    return {
        "turbine": turbine.name,
        "wind": round(abs(float(gusts.mean()) + random.normal(0, _ANEMOMETER_ERROR)), 2),
        "power": round(turbine.rated_power * float(load) * (1 - loss) * random.normal(1, _METER_ERROR), 1),
    }
