"""Prints both papers' checks and draws their figures: python -m benchmarks.papers."""

import sys
from pathlib import Path

import cyclopts
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from benchmarks.papers import density, regression
from streamsmooth.arrays import Floats


def _histogram(axes: Axes, title: str, draws: Floats) -> None:
    z = np.linspace(-4, 4, 200)
    axes.hist(draws, bins=np.linspace(-4, 4, 33), density=True, color="lightsteelblue")
    axes.plot(z, stats.norm.pdf(z), "k")
    axes.set_title(f"{title}: variance {draws.var():.2f}")


def main(*, figures: Path = Path("docs/papers.png"), runs: int = 1000, seed: int = 2020) -> None:
    """Fails if a figure is more than four standard errors from what it should be."""
    random, met = np.random.default_rng(seed), []
    figure, panels = plt.subplot_mosaic(
        [["1a", "1b", "3"], ["2a", "2b", "3"]], figsize=(12, 6), layout="tight"
    )
    print("| 100 x MSE at n |", " | ".join(map(str, density.COUNTS)), "|\n|" + "---|" * 7)
    for side, (name, model) in zip("ab", density.MODELS.items(), strict=True):
        ours, stderr = density.table_row(model, random, runs)
        met.append(bool((abs(ours - model.recomputed) < 4 * stderr).all()))
        for label, row in ((name, ours), (f"{name}, recomputed", model.recomputed)):
            print(f"| {label} |", " | ".join(f"{error:.4f}" for error in row), "|")
        sample, x, curves = density.one_sample(model, random)
        for (label, heights), style in zip(curves.items(), ("k-", "C0--", "C3:"), strict=True):
            panels[f"1{side}"].plot(x, heights, style, label=label)
        panels[f"1{side}"].plot(sample, 0 * sample, "k|", alpha=0.3)
        panels[f"1{side}"].set(title=f"Figure 1, {name}", xlim=(sample.min() - 1, sample.max() + 1))
        _histogram(panels[f"2{side}"], f"Figure 2, {name}", density.standardised(model, random, runs))
    panels["1b"].legend(fontsize="small")
    limits = regression.simulate(random, runs)
    _histogram(panels["3"], "Regression's limit", limits.standardised)
    print(f"\nRegression: bias {limits.bias_ratio:.3f} and variance {limits.variance_ratio:.3f} of theory;")
    print(f"Kolmogorov-Smirnov p = {limits.normal_p:.2f} against the standard normal law.")
    met += [
        abs(limits.standardised.mean()) < 4 / runs**0.5,
        abs(limits.variance_ratio - 1) < 4 * (2 / runs) ** 0.5,
    ]
    figure.savefig(figures, dpi=80)
    print(f"The figures are in {figures}.")
    sys.exit(0 if all(met) and limits.normal_p > 1e-4 else "a check failed")


if __name__ == "__main__":
    cyclopts.run(main)
