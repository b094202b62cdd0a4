"""How often simultaneous 95% bands contain the whole truth, and how wide they are."""

import itertools
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import coverage
from benchmarks.accuracy.coverage import Case

LEAST_HELD = 0.9


class Whole(NamedTuple):
    held: float
    """The share of samples in which no published interval misses."""
    width: float
    """Over the pointwise band's, at the median target."""
    mean_width: float
    """The mean of that ratio, which a few targets with few degrees of freedom can decide."""
    null: float
    """The share of the targets that have no interval."""


def whole_coverage(case: Case, runs: int, seed: int) -> dict[str, Whole]:
    """Of values, first derivatives and densities, at the targets that the case judges."""
    found = dict[str, list[Whole]](value=[], derivative=[], density=[])
    samples = (coverage.trials(case, runs, seed, intervals=kind) for kind in ("simultaneous", "pointwise"))
    for (quantity, band, truth, judged), pointwise in zip(*samples, strict=True):
        widths = (band.upper - band.lower)[judged] / (pointwise.band.upper - pointwise.band.lower)[judged]
        missed = ((truth < band.lower) | (band.upper < truth))[judged].any()
        found[quantity].append(
            Whole(not missed, np.nanmedian(widths), np.nanmean(widths), np.isnan(widths).mean())
        )
    return {quantity: Whole(*np.mean(each, axis=0)) for quantity, each in found.items()}


def report(runs: int, seed: int) -> list[bool]:
    """Print the table, and return whether each share is within its limit. Two axes get half the runs."""
    met: list[bool] = []
    print("\n| Axes | n | Data | Value | First derivative | Density | Null |\n" + "|---" * 7 + "|")
    for axes, count, dependent in itertools.product((1, 2), (2000, 20_000), (False, True)):
        case = Case(axes, count, coverage.DEPENDENT if dependent else coverage.INDEPENDENT)
        found = whole_coverage(case, max(runs // axes, 1), seed).values()
        met.extend(whole.held >= LEAST_HELD for whole in found)
        print(
            f"| {axes} | {count:,} | {'dependent' if dependent else 'independent'} |",
            *(f"{whole.held:.3f} ({whole.width:.1f}, {whole.mean_width:.1f}) |" for whole in found),
            f"{max(whole.null for whole in found):.1%} |",
            flush=True,
        )
    return met
