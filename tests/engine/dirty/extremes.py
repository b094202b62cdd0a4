"""Folds seeded streams of extreme values and prints each failure: python -m tests.engine.dirty.extremes [N]

It is a program of its own so that a test can run it with Numba's bounds checks on.
"""

import gc
import logging
import sys

import numpy as np

from benchmarks.accuracy.fitting import engine_for, one_stream

SETTINGS = [
    {},
    {"half_life": 60},
    {"anomalies": 0.01, "drift": True},
    {"anomalies": 0.01, "drift": True, "half_life": 200},
    {"bandwidth": 0.5},
    {"bandwidth": 0.5, "anomalies": 0.01},
    {"bandwidth": "per-window", "window": 200},
    {"grid": 5, "window": 7, "warmup": 20},
    {"period": {"a": 7}},
    {"bounds": {"a": [-1e100, 1e100]}},
    {"kernel": "gaussian", "tolerance": 0.1},
]
CENTRES = [0.0, 1e-310, 1e-160, 0.3, 2.0**53, 2.0**63, 2.0**64, 1e30, 9.9e99]


def extreme_values(random, count):
    """Values of one kind: a few ulps from a centre, spread at its scale, or ordinary."""
    centre = random.choice(CENTRES) * random.choice([-1, 1])
    match random.integers(4):
        case 0:
            return centre + np.spacing(centre) * random.integers(0, random.choice([1, 2, 3, 1000]), count)
        case 1:
            return centre * random.uniform(-1, 1, count)
        case 2:
            return random.choice(CENTRES, count) * random.choice([-1, 1], count)
        case _:
            return random.normal(20, 2, count)


def column(random, count):
    """A few runs of such values, in turn, shuffled or sorted."""
    lengths = random.multinomial(count, random.dirichlet(np.full(random.integers(1, 4), 0.4)))
    values = np.concatenate([extreme_values(random, length) for length in lengths])
    return [np.asarray, random.permutation, np.sort][random.integers(3)](values)


def run(seed):
    random = np.random.default_rng(seed)
    axes, regression = int(random.choice([1, 1, 1, 2, 2, 3])), bool(random.integers(2))
    count = random.choice([3, 100, 700, 2500])
    x = np.column_stack([column(random, count) for _ in range(axes)])
    y = column(random, count)
    quantiles = [0.01, 0.5, 0.9] if axes == 1 and seed % 2 else []
    engine = engine_for(axes, regression, quantiles=quantiles, **SETTINGS[seed % len(SETTINGS)])
    for rows in np.array_split(np.arange(count), 2):
        engine.fold(one_stream(x[rows], y[rows] if regression else None))
        engine.curve("all")


class Failures(logging.Handler):
    """The engine logs an exception and sets the stream aside, so that other streams go on."""

    def emit(self, record):
        if record.exc_info:
            print(f"seed {seed}: {record.exc_info[1]!r}")


if __name__ == "__main__":
    # Full collections would take a ninth of the time to compile.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    logging.getLogger("streamsmooth").addHandler(Failures())
    cases = int(sys.argv[1]) if sys.argv[1:] else 1100
    for seed in range(cases):
        run(seed)
    print(f"{cases} cases")
