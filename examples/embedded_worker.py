"""Runs a worker in this process, and prints each turbine's curve at its targets from the table's sums."""

import asyncio

import numpy as np

from streamsmooth.worker import open_worker


async def main() -> None:
    async with open_worker("windfarm.toml") as worker:
        while True:
            for (estimator, turbine, target), row in worker.table.items():
                if estimator == "power_curve" and row.S[0, 0] > 0:  # some readings are near the target
                    value, *_ = np.linalg.lstsq(row.S, row.T)[0]
                    print(turbine, target, row.point["wind"], value, flush=True)
            await asyncio.sleep(5)


asyncio.run(main())
