"""Writes the saved models that every later release must load. Run it only to add a format."""

from pathlib import Path

import numpy as np

from streamsmooth import Density, Regression
from streamsmooth.engine.storage.snapshots import FORMAT

FIXTURES = Path(__file__).with_name("fixtures")


def rows():
    """No random generator, whose draws could change with NumPy."""
    wind = np.arange(1234) * 0.6180339887 % 1 * 10 + 1
    return {"wind": wind, "power": 3 * wind + np.sin(np.arange(1234) ** 2)}


if __name__ == "__main__":
    folder = FIXTURES / f"format-{FORMAT.version}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in {
        "regression": Regression(x="wind", y="power", grid=16),
        "density": Density(x="wind", bandwidth=1, points=[2, 5], bounds={"wind": [0, np.inf]}),
    }.items():
        model.fit(rows()).save(folder / f"{name}.model")
        (folder / f"{name}.json").write_text(model.estimate().to_json() + "\n")
