"""Whether streams that forget recover from faults: python -m benchmarks.accuracy.episodes

Each stream has one random episode. Thirty half-lives later its error is set against the worst of as many
clean streams of the same kind.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.accuracy.fitting import curve_of
from streamsmooth.arrays import Floats

HALF_LIVES_LATER = 30
MOST_RATIO = 1.5
LONGEST_EPISODE = 5000
SENTINELS = [-99.99, -9999, 65535, 2**31 - 1, 1e30, 3.4e38]
UNITS = [1e-6, 1e-3, 1 / 60, 3.6, 100, 1e3, 1e6, 1e9]
GRID = np.linspace(1.5, 8.5, 141)
X = stats.beta(2, 2, scale=10)

Random = np.random.Generator


def _wrong_unit(random: Random, column: Floats) -> Floats:
    return column * random.choice(UNITS)


def _sentinel(random: Random, column: Floats) -> Floats:
    share = random.choice([0.3, 1])
    return np.where(random.random(column.size) < share, random.choice(SENTINELS), column)


def _response(random: Random, x: Floats) -> Floats:
    return np.sin(x) + random.normal(0, 0.2, x.size)


def _sweep(random: Random, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    x = np.linspace(0, random.choice([1, 10, 100]), x.size)[:: random.choice([-1, 1])]
    return x, _response(random, x)


def _gap(random: Random, x: Floats, _: Floats) -> tuple[Floats, Floats]:
    x = np.where(x < 5, x / 5, 8 + x / 5)
    return x, _response(random, x)


EPISODES: dict[str, Callable[[Random, Floats, Floats], tuple[Floats, Floats]]] = {
    "x in the wrong unit": lambda random, x, y: (_wrong_unit(random, x), y),
    "y in the wrong unit": lambda random, x, y: (x, _wrong_unit(random, y)),
    "A sentinel in x": lambda random, x, y: (_sentinel(random, x), y),
    "A sentinel in y": lambda random, x, y: (x, _sentinel(random, y)),
    "x stuck": lambda _, x, y: (np.full_like(x, x[0]), y),
    "Both stuck": lambda _, x, y: (np.full_like(x, x[0]), np.full_like(y, y[0])),
    "A sweep": _sweep,
    "A gap in x": _gap,
}


class Kind(NamedTuple):
    regression: bool
    half_life: int


KINDS = [Kind(True, 200), Kind(True, 2000), Kind(True, 600), Kind(False, 200), Kind(False, 2000)]


def error_after(episode: str | None, kind: Kind, seed: int) -> float:
    """The root mean squared error on `GRID`, which is infinite if any value there is null."""
    random = np.random.default_rng(seed)
    start = int(random.choice([0, 300, 10 * kind.half_life]))
    stop = start + int(np.exp(random.uniform(0, np.log(LONGEST_EPISODE))))
    x = X.rvs(stop + HALF_LIVES_LATER * kind.half_life, random_state=random)
    y = _response(random, x)
    if episode:
        x[start:stop], y[start:stop] = EPISODES[episode](random, x[start:stop], y[start:stop])
    curve = curve_of(x, y if kind.regression else None, half_life=kind.half_life)
    found = np.interp(GRID, curve.points["a"], curve.band.value, left=np.nan, right=np.nan)
    error = np.sqrt(np.mean((found - (np.sin(GRID) if kind.regression else X.pdf(GRID))) ** 2))
    return float(np.nan_to_num(error, nan=np.inf))


def ratios(streams: int, first_seed: int) -> Iterator[tuple[str, Kind, int, float]]:
    """For each stream: its episode, its kind, its seed, and its error over the worst clean stream's."""
    for number, kind in enumerate(KINDS):
        seeds = range(first_seed + number, first_seed + streams, len(KINDS))
        worst = max(error_after(None, kind, seed + streams) for seed in seeds)
        if worst == np.inf:
            raise ArithmeticError(f"a clean stream has null values: {kind}")
        episodes = [
            name for name in EPISODES if kind.regression or (not name.startswith("y") and name[-1] != "y")
        ]
        for turn, seed in enumerate(seeds):
            episode = episodes[turn % len(episodes)]
            yield episode, kind, seed, error_after(episode, kind, seed) / worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=200_000)
    given = parser.parse_args()
    by_episode = defaultdict(list)
    for episode, kind, seed, ratio in ratios(given.streams, given.seed):
        by_episode[episode].append(ratio)
        if ratio > MOST_RATIO:
            print(f"{episode}, {kind}, seed {seed}: {ratio:.2f}", file=sys.stderr)
    print("| Episode | Streams | Median | Worst |\n|---|---|---|---|")
    for episode, found in by_episode.items():
        print(f"| {episode} | {len(found)} | {np.median(found):.2f} | {max(found):.2f} |")
    return int(max(map(max, by_episode.values())) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
