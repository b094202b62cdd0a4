"""`streamsmooth fit` on files of two sizes, beside the time that Arrow takes just to read them."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import csv, json, parquet

from streamsmooth.demo.lifetime import scratch_folder

_CHUNK = 100_000
_COMMAND = (sys.executable, "-m", "streamsmooth")
_CURVE = ("--x", "wind", "--y", "power", "--stream", "turbine")
_FORMATS = {"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write(stem: Path, rows: int) -> None:
    """The same rows in every format: ten turbines' noisy power curves."""
    rng = np.random.default_rng(rows)
    schema = pa.schema({"turbine": pa.string(), "wind": pa.float64(), "power": pa.float64()})
    with (
        csv.CSVWriter(stem.with_suffix(".csv"), schema) as table_file,
        parquet.ParquetWriter(stem.with_suffix(".parquet"), schema) as column_file,
        stem.with_suffix(".jsonl").open("wb") as line_file,
    ):
        for first in range(0, rows, _CHUNK):
            wind = 8 * rng.weibull(2, min(_CHUNK, rows - first))
            power = 2000 / (1 + np.exp(9 - wind)) + rng.normal(0, 50, len(wind))
            turbine = np.array([f"T{number:02}" for number in range(10)])[rng.integers(10, size=len(wind))]
            table = pa.table([turbine, wind.round(3), power.round(2)], schema=schema)
            table_file.write_table(table)
            column_file.write_table(table)
            line_file.writelines(orjson.dumps(row) + b"\n" for row in table.to_pylist())


def run(*arguments: str | Path) -> tuple[Cost, bytes]:
    """One whole process, start-up included."""
    start = time.perf_counter()
    with subprocess.Popen([*_COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(output.decode())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes), output


def fit(path: Path, rows: int, repeats: int) -> Cost:
    runs = [run("fit", path, *_CURVE) for _ in range(repeats)]
    if not all(f"used {rows:,} of {rows:,} rows".encode() in output for _, output in runs):
        raise RuntimeError(f"{path}: not every row was used")
    return Cost(*map(median, zip(*(cost for cost, _ in runs), strict=True)))


def reading_seconds(path: Path) -> float:
    """The CPU time of Arrow's streaming reader for the format."""
    readers = {".csv": csv.open_csv, ".jsonl": json.open_json}
    start = time.process_time()
    for _ in readers.get(path.suffix, lambda path: parquet.ParquetFile(path).iter_batches())(path):
        pass
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="in the larger file")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sizes = {"tiny": 1000, "short": options.rows // 10, "long": options.rows}
    with scratch_folder("streamsmooth-bench-") as folder:
        for name, rows in sizes.items():
            write(folder / name, rows)
        costs = {}
        for suffix in _FORMATS:
            fit(folder / f"short.{suffix}", sizes["short"], 1)  # compiles
            costs[suffix] = [fit(folder / f"{name}.{suffix}", sizes[name], options.repeats) for name in sizes]
        counts = " | ".join(f"{rows:,} rows" for rows in sizes.values())
        print(f"| Format | {counts} | Growth | Peak memory | Arrow alone | `fit` over Arrow |")
        print("|---|" + "--:|" * 7)
        # Last, because a child's peak memory starts from its parent's.
        for suffix, (tiny, short, long) in costs.items():
            arrow = median(reading_seconds(folder / f"long.{suffix}") for _ in range(options.repeats))
            times = " | ".join(f"{cost.cpu_seconds:.2f} s" for cost in (tiny, short, long))
            print(
                f"| {_FORMATS[suffix]} | {times} | {long.cpu_seconds / short.cpu_seconds:.1f} "
                f"| {short.megabytes:.0f}, {long.megabytes:.0f} MB | {arrow:.2f} s "
                f"| {long.cpu_seconds / arrow:.1f} |"
            )
    print(f"\nOn the clock, 1,000 rows of CSV took {costs['csv'][0].seconds:.2f} s.")
    for words in (["--help"], ["fit", "--help"]):
        _, cpu, _ = cost = min(run(*words)[0] for _ in range(options.repeats))
        print(f"`{' '.join(words)}` took {cost.seconds:.2f} s, and {cpu:.2f} s of CPU.")


if __name__ == "__main__":
    main()
