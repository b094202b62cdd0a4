"""Section 3 of Aboubacar and El Machkouri: Table 1 and Figures 1 and 2.

The paper's estimator has the Gaussian kernel, h_n = n^(-1/5) and w_n = h_n. Its Table 1 averages squared
errors at 100 points drawn from [-100, 100], few of which fall where the data are, so it is too noisy to
match. Its expectation, the integrated squared error over 200, is compared instead.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats

from benchmarks.accuracy.fitting import curve_of, engine_for, one_stream
from benchmarks.accuracy.shapes import DensityShape, autoregressive
from streamsmooth.arrays import Floats

COUNTS = (50, 100, 150, 200, 250, 300)
_PAPERS = {"kernel": "gaussian", "window": 1, "bandwidth": {"scale": 1, "rate": 0.2}, "weighting": {"ell": 0}}
_GRID = {"min": -8, "max": 8, "count": 321}
_MIXTURE = DensityShape([(0.5, stats.norm(-1, 0.5)), (0.5, stats.norm(1, 0.5))], (-8, 8))


class Model(NamedTuple):
    pdf: Callable[[Floats], Floats]
    draw: Callable[[Generator, int], Floats]
    recomputed: tuple[float, ...]
    """100 x MSE at each count, from 300 runs of a separate implementation."""


MODELS = {
    "Normal mixture": Model(_MIXTURE.pdf, _MIXTURE.draw, (0.0163, 0.0124, 0.0100, 0.0088, 0.0078, 0.0070)),
    "AR(1)": Model(
        stats.norm(0, math.sqrt(2)).pdf,
        lambda random, count: math.sqrt(2) * autoregressive(random, math.sqrt(0.5), (count,)),
        (0.0087, 0.0050, 0.0040, 0.0030, 0.0023, 0.0019),
    ),
}


def table_row(model: Model, random: Generator, runs: int) -> tuple[Floats, Floats]:
    """100 x MSE at each count, and the standard error of its difference from the recomputed figure."""
    errors = np.empty((runs, len(COUNTS)))
    for run in range(runs):
        engine = engine_for(regression=False, grid=_GRID, **_PAPERS)
        for column, part in enumerate(np.split(model.draw(random, COUNTS[-1]), COUNTS[:-1])):
            engine.fold(one_stream(part))
            curve = engine.curve("all")
            x = curve.points["a"]
            errors[run, column] = 100 * np.trapezoid((curve.band.value - model.pdf(x)) ** 2, x) / 200
    return errors.mean(axis=0), errors.std(axis=0) * math.sqrt(1 / runs + 1 / 300)


def one_sample(model: Model, random: Generator) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Figure 1: 300 observations, a grid, and the three curves on it."""
    sample = model.draw(random, 300)
    recursive = curve_of(sample, grid=_GRID, **_PAPERS)
    batch, x = curve_of(sample, grid=_GRID, kernel="gaussian", bandwidth=300**-0.2), recursive.points["a"]
    return (
        sample,
        x,
        {"true": model.pdf(x), "recursive": recursive.band.value, "non-recursive": batch.band.value},
    )


def standardised(model: Model, random: Generator, runs: int, count: int = 300) -> Floats:
    """Figure 2: draws of S_n(-1), whose limit is the standard normal law."""
    values = np.array(
        [curve_of(model.draw(random, count), points=[-1], **_PAPERS).band.value[0] for _ in range(runs)]
    )
    variance = (1 - 0.2) * model.pdf(np.array([-1.0]))[0] / (2 * math.sqrt(math.pi))  # equation (2.4)
    return np.asarray((values - values.mean()) * math.sqrt(count**0.8 / variance))
