"""Runs one of this folder's R scripts on some draws."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from streamsmooth.arrays import Floats


def fits_from_r(script: str, draws: Floats, grid: Floats, *leading: str) -> Floats:
    """What a script writes, by run. It gets the `leading` arguments, the count, the grid and two files."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "draws"), Path(folder, "fits")
        draws.tofile(given)
        arguments = *leading, draws.shape[2], grid[0], grid[-1], grid.size, given, taken
        subprocess.run(["Rscript", Path(__file__).with_name(script), *map(str, arguments)], check=True)
        return np.fromfile(taken).reshape(len(draws), -1)
