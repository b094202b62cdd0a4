"""Prints the accuracy tables, and fails if a figure is outside its limit: python -m benchmarks.accuracy."""

import itertools
import sys
from typing import Literal

import cyclopts

from benchmarks.accuracy import awkward, coverage, gains, mgcv, one_axis, simultaneous, two_axes

Part = Literal[
    "mgcv",
    "one-axis",
    "densities",
    "global",
    "long",
    "two-axes",
    "coverage",
    "simultaneous",
    "proportions",
    "correlated",
    "sorted",
    "hard",
]


def _print_sorted(runs: int, seed: int) -> list[bool]:
    """Print the coverage for sorted x. Returns whether each figure that has limits is within them."""
    met: list[bool] = []
    print("\n| Sorted x | Value | First derivative |\n|---|---|---|")
    for name, sweep in (coverage.SWEEPS | coverage.HARD_SWEEPS).items():
        shares = coverage.sweep_coverage(sweep, runs, seed).values()
        if name in coverage.SWEEPS:
            met.extend(coverage.LIMITS[0] <= share <= coverage.LIMITS[1] for share in shares)
        print(f"| {name} |", " | ".join(f"{share:.3f}" for share in shares), "|", flush=True)
    return met


def main(*parts: Part, runs: int = 100, seed: int = 2027) -> None:
    """Measure the named parts, or all.

    Coverage gets four times the runs, two axes a fifth, mgcv a tenth, and long streams a twentieth.
    """
    met = []
    if "mgcv" in parts or not parts:
        met += mgcv.report(max(runs // 10, 1), seed)
    if "one-axis" in parts or not parts:
        met += one_axis.report_regressions(runs, seed)
    if "densities" in parts or not parts:
        met += one_axis.report_densities(runs, seed)
    if "global" in parts or not parts:
        met += gains.report_global(runs, seed)
    if "long" in parts or not parts:
        met += gains.report_long(max(runs // 20, 1), seed)
    if "two-axes" in parts or not parts:
        print("\n| Two axes | Error over the best fixed bandwidths' |\n|---|---|")
        for name, surface in two_axes.SURFACES.items():
            ratio = two_axes.error_ratio(surface, max(runs // 5, 1), seed)
            met.append(ratio <= two_axes.MOST_RATIO)
            print(f"| {name} | {ratio:.2f} |", flush=True)
    if "coverage" in parts or not parts:
        print("\n| Axes | n | Data | Value | First derivative | Density |\n|---|---|---|---|---|---|")
        for axes, count, dependent in itertools.product((1, 2), (2000, 20_000), (False, True)):
            case = coverage.Case(axes, count, coverage.DEPENDENT if dependent else coverage.INDEPENDENT)
            shares = coverage.coverage(case, 4 * runs, seed).values()
            met.extend(coverage.LIMITS[0] <= share <= coverage.LIMITS[1] for share in shares)
            cells = (
                axes,
                f"{count:,}",
                "dependent" if dependent else "independent",
                *(f"{s:.3f}" for s in shares),
            )
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    if "simultaneous" in parts or not parts:
        met += simultaneous.report(4 * runs, seed)
    if "proportions" in parts or not parts:
        met += awkward.report_proportions(runs, seed)
    if "correlated" in parts or not parts:
        met += awkward.report_correlated(max(runs // 5, 1), seed)
    if "sorted" in parts or not parts:
        met.extend(_print_sorted(runs, seed))
    if "hard" in parts or not parts:  # these have no limits: they show where the intervals fall short
        print("\n| Case | Value | First derivative | Density |\n|---|---|---|---|")
        for name, case in coverage.HARD.items():
            shares = coverage.coverage(case, runs // case.axes, seed).values()
            print(f"| {name} |", " | ".join(f"{share:.2f}" for share in shares), "|", flush=True)
    sys.exit(0 if all(met) else f"{met.count(False)} figures are outside their limits")


if __name__ == "__main__":
    cyclopts.run(main)
