"""Prints the tables on change, and fails if a figure is outside its limit: python -m benchmarks.change."""

import itertools
import sys
from collections.abc import Iterator

import cyclopts

from benchmarks.accuracy import coverage
from benchmarks.change import drift
from benchmarks.change.incidents import INCIDENTS, times_right
from benchmarks.change.simulating import NOISES, flagged_share

_FLAGGED = 0.0007, 0.0015
_SEEDS, _FEWEST_RIGHT = 20, 18
_KSWIN_SHARE = 10  # it gets one in so many of the runs for a delay


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _print_head(*names: str) -> None:
    print()
    _print_row(*names)
    print("|---" * len(names) + "|")


def _coverages(runs: int, seed: int) -> Iterator[bool]:
    _print_head("Half-life", "Data", "Value", "First derivative", "Density")
    for life, correlations in itertools.product((1000, 5000), (coverage.INDEPENDENT, coverage.DEPENDENT)):
        case = coverage.Case(1, 30_000, correlations)
        shares = coverage.coverage(case, 2 * runs, seed, half_life=life).values()
        data = "dependent" if any(correlations) else "independent"
        _print_row(f"{life:,}", data, *(f"{share:.3f}" for share in shares))
        yield from (coverage.LIMITS[0] <= share <= coverage.LIMITS[1] for share in shares)


def _flagged_shares(runs: int, seed: int) -> Iterator[bool]:
    _print_head("Noise", "Regression", "Density")
    for noise in NOISES:
        shares = [flagged_share(runs // 2, 50_000, seed, noise, density) for density in (False, True)]
        _print_row(noise, *(f"{share:.5f}" for share in shares))
        yield from (_FLAGGED[0] <= share <= _FLAGGED[1] for share in shares)


def _false_drifts(runs: int, seed: int) -> Iterator[bool]:
    _print_head("Noise", "Regression", "Density", *drift.RIVER)
    ours = drift.REGRESSION, drift.DENSITY
    for noise in NOISES:
        counts = {
            each: drift.false_drifts(each, noise, runs, seed) for each in (*ours, *drift.RIVER.values())
        }
        _print_row(noise, *(f"{count:,.{2 if count < 10 else 0}f}" for count in counts.values()))
        yield from (counts[each] <= drift.most_false_drifts(noise, each) for each in ours)


def _delays(runs: int, seed: int) -> Iterator[bool]:
    _print_head("Change", "streamsmooth", *drift.RIVER)
    for name, change in drift.CHANGES.items():
        ours = drift.median_delay(drift.REGRESSION, change, runs, seed)
        theirs = [
            drift.median_delay(
                detector, change, max(runs // _KSWIN_SHARE, 1) if peer == "KSWIN" else runs, seed
            )
            for peer, detector in drift.RIVER.items()
        ]
        _print_row(name, *(f"{delay:,.0f}".replace("inf", "missed") for delay in (ours, *theirs)))
        yield ours <= change.most_delay


def _incidents(seed: int) -> Iterator[bool]:
    _print_head("Incident", f"Right, of {_SEEDS}")
    for name, incident in INCIDENTS.items():
        right = times_right(incident, range(seed, seed + _SEEDS))
        _print_row(name, right)
        yield right >= _FEWEST_RIGHT


def main(*, runs: int = 100, seed: int = 7) -> None:
    """River's detectors get fewer stationary rows, and KSWIN, by far the slowest, fewer changes too.

    The monitor's constants were chosen on the seeds 50 and 100 to 129, so those would flatter it.
    """
    met = [
        *_coverages(runs, seed),
        *_flagged_shares(runs, seed),
        *_false_drifts(runs, seed),
        *_delays(runs, seed),
        *_incidents(seed),
    ]
    sys.exit(0 if all(met) else f"{met.count(False)} figures are outside their limits")


if __name__ == "__main__":
    cyclopts.run(main)
