"""Prints the tables on change, and fails if a figure is outside its limit: python -m benchmarks.change."""

import itertools
import sys

import cyclopts

from benchmarks.accuracy import coverage
from benchmarks.change import drift
from benchmarks.change.simulating import flagged_share

_FLAGGED = 0.0007, 0.0015


def main(*, runs: int = 100, seed: int = 7) -> None:
    """River's detectors, which take a Python call for each row, get a fifth of the stationary runs."""
    met = []
    print("| Half-life | Data | Value | First derivative | Density |\n|---|---|---|---|---|")
    for life, correlations in itertools.product((1000, 5000), (coverage.INDEPENDENT, coverage.DEPENDENT)):
        shares = coverage.coverage(
            coverage.Case(1, 30_000, correlations), 2 * runs, seed, half_life=life
        ).values()
        met.extend(coverage.LIMITS[0] <= share <= coverage.LIMITS[1] for share in shares)
        print(
            f"| {life:,} | {'dependent' if any(correlations) else 'independent'} |",
            *(f"{s:.3f} |" for s in shares),
        )
    print("\n| Noise | Regression | Density |\n|---|---|---|")
    for heavy, correlation in itertools.product((False, True), (0, 0.9)):
        flagged = [
            flagged_share(runs // 2, 50_000, seed, correlation, heavy, density) for density in (False, True)
        ]
        met.extend(_FLAGGED[0] <= share <= _FLAGGED[1] for share in flagged)
        noise = ("t(3)" if heavy else "Gaussian") + (", AR(0.9)" if correlation else "")
        print(f"| {noise} |", *(f"{share:.5f} |" for share in flagged), flush=True)
    print("\n| |", " | ".join(drift.DETECTORS), "|\n|---|---|---|---|")
    for name, correlation in (("independent", 0), ("AR(0.9)", 0.9)):
        alarms = [
            drift.false_alarms(detect, correlation, runs // 5 if index else 2 * runs, seed)
            for index, detect in enumerate(drift.DETECTORS.values())
        ]
        met.append(alarms[0] <= drift.MOST_FALSE_ALARMS)
        print(f"| False alarms in 100,000, {name} |", *(f"{count:.2f} |" for count in alarms), flush=True)
    for name, change in drift.CHANGES.items():
        delays = [drift.median_delay(detect, change, runs, seed) for detect in drift.DETECTORS.values()]
        met.append(delays[0] <= change.most_delay)
        print(f"| Median delay: {name} |", *(f"{delay:,.0f} |" for delay in delays), flush=True)
    sys.exit(0 if all(met) else f"{met.count(False)} figures are outside their limits")


if __name__ == "__main__":
    cyclopts.run(main)
