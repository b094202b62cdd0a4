"""The estimators and records from which the recording was made. The recording keeps its own copy of both."""

import math
import random

NAME = "recorded"
SOURCE = f"{NAME}-scada"

STAGES = ("snapshot", "routed", "later")
"""Where a record was when the state was recorded: in the snapshot, in an unfolded block, or still to come."""

# A stream's records in each stage. Its buffer has room for 32, 128 and then 500, at which it is warmed up.
COUNTS = {
    "new": (0, 3, 5),
    "buffer-32": (20, 5, 15),
    "buffer-128": (100, 10, 40),
    "buffer-500": (470, 60, 100),
    "warmed-up": (1230, 90, 900),
    "drifting": (2730, 100, 3000),
    "about-to-drift": (2030, 50, 800),
}
# The rows that come from a changed turbine.
CHANGED = {"drifting": range(2100, 2830), "about-to-drift": range(2100, 2880)}

_ALL_SIZES = ["new", "buffer-32", "buffer-128", "buffer-500", "warmed-up"]
_BOTH_PHASES = ["buffer-128", "warmed-up"]
_WARMED_UP = ["warmed-up"]
_MONITORED = ["buffer-500", "drifting", "about-to-drift"]
_CURVE = 'x = "wind"\ny = "power"'
_DENSITY = 'x = "wind"'
_GRID = "grid = { min = 2, max = 14, count = 25 }"

# Each estimator's streams, and then its settings.
_ESTIMATORS = {
    "default": (_ALL_SIZES, _CURVE),
    "default_density": (_ALL_SIZES, _DENSITY),
    "two_axes": (_WARMED_UP, 'x = ["wind", "temperature"]\ny = "power"'),
    "two_axes_density": (_BOTH_PHASES, 'x = ["wind", "temperature"]\ngrid = 12'),
    "half_life_count": (_BOTH_PHASES, _CURVE, "half_life = 400"),
    "half_life_count_density": (_WARMED_UP, _DENSITY, "half_life = 400"),
    "half_life_time": (_ALL_SIZES, _CURVE, 'half_life = "3d"\ngrid = 32'),
    "half_life_time_density": (_BOTH_PHASES, _DENSITY, 'half_life = "3d"'),
    "alerts": (_MONITORED, _CURVE, "anomalies = 0.005\ndrift = true"),
    "alerts_density": (_MONITORED, _DENSITY, "anomalies = 0.005\ndrift = true\ngrid = 32"),
    "alerts_half_life": (
        ["drifting"],
        _CURVE,
        'anomalies = 0.005\ndrift = true\nhalf_life = "9d"\ngrid = 32',
    ),
    "anomalies_alone": (_WARMED_UP, _CURVE, 'anomalies = { rate = 0.01, side = "below" }\ngrid = 32'),
    "drift_alone": (["drifting"], _CURVE, "drift = { min_change = 5 }\nbandwidth = 1.5", _GRID),
    "period": (_WARMED_UP, 'x = "direction"\ny = "power"\nperiod = { direction = 360 }'),
    "period_density": (_BOTH_PHASES, 'x = "direction"\nperiod = { direction = 360 }'),
    "log": (_WARMED_UP, 'x = "latency"\ny = "power"\ntransform = { latency = "log" }'),
    "log_density": (_BOTH_PHASES, 'x = "latency"\ntransform = { latency = "log" }\nquantiles = [0.5, 0.99]'),
    "bounds": (_WARMED_UP, _CURVE, "bounds = { wind = [0, 40] }\ngrid = 32"),
    "bounds_density": (_BOTH_PHASES, _DENSITY, "bounds = { wind = [0, inf] }\nquantiles = [0.1, 0.5, 0.9]"),
    "given_bandwidth": (_BOTH_PHASES, _CURVE, "bandwidth = 1.5"),
    "given_bandwidth_density": (_WARMED_UP, _DENSITY, "bandwidth = 1.5"),
    "given_grid": (_WARMED_UP, _CURVE, _GRID),
    "given_both": (_ALL_SIZES, _CURVE, "bandwidth = 1.5\ntolerance = 0.5", _GRID),
    "given_both_density": (_BOTH_PHASES, _DENSITY, "bandwidth = 1.5\npoints = [2, 5, 9]"),
    "given_both_half_life": (_BOTH_PHASES, _CURVE, 'bandwidth = 1.5\nhalf_life = "3d"', _GRID),
    "given_rate": (
        _WARMED_UP,
        _DENSITY,
        "bandwidth = { scale = 6, rate = 0.2 }\nweighting = { ell = 1 }",
        _GRID,
    ),
    "per_window": (_WARMED_UP, _CURVE, 'bandwidth = "per-window"\ngrid = 32'),
    "cubic": (_WARMED_UP, _CURVE, 'degree = 3\nkernel = "gaussian"\ngrid = 32'),
    "constant": (_WARMED_UP, _CURVE, "degree = 0\nwindow = 50\nwarmup = 200\ngrid = 32"),
}

_FIRST_SECOND = 1_700_000_000
_SECONDS_APART = 600


def settings_text():
    """The estimators' sections of a settings file."""
    shared = f'topic = "{SOURCE}"\nstream = "turbine"\ntime = "time"'
    return "\n".join(
        "\n".join([f"[estimators.{name}]", shared, f"where = {{ turbine = {streams} }}", *settings])
        for name, (streams, *settings) in _ESTIMATORS.items()
    )


def _record(stream, row, draw):
    changed = row in CHANGED.get(stream, ())
    wind = draw.weibullvariate(11 if changed else 8, 2.2)
    power = (700 if changed else 1000) / (1 + math.exp(4 - wind / 2)) + draw.gauss(0, 30)
    readings = {
        "wind": wind,
        "power": power,
        "temperature": draw.gauss(12, 5),
        "direction": draw.gauss(10 * wind - 70, 60) % 360,
        "latency": draw.lognormvariate(2 + wind / 8, 0.5),
    }
    rounded = {field: round(reading, 2) for field, reading in readings.items()}
    return {"turbine": stream, "time": _FIRST_SECOND + _SECONDS_APART * row, **rounded}


def records_by_stage():
    stages = {stage: [] for stage in STAGES}
    for stream, counts in COUNTS.items():
        draw = random.Random(stream)
        row_stages = [stage for stage, count in zip(STAGES, counts, strict=True) for _ in range(count)]
        for row, stage in enumerate(row_stages):
            stages[stage].append(_record(stream, row, draw))
    return stages
