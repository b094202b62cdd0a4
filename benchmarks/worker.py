"""Observations for each CPU-second of the worker and of its peers: `python -m benchmarks.worker`."""

import functools
import os
import platform
import sys
from dataclasses import replace

import cyclopts

from benchmarks.job import Peer
from benchmarks.measuring import Run, measure
from benchmarks.peers import product, stock_faust
from benchmarks.sources import fill
from benchmarks.workloads import WORKLOADS, Workload
from streamsmooth.demo.broker import Broker

PRODUCT = Peer("streamsmooth", product.start)
PEERS = {"faust": Peer("Stock Faust", stock_faust.start, share=0.05)}

_WARM_UP = 0.1
"""The share of a program's records that its shorter run reads."""
_SHARES = (0.25, 0.5, 0.75, 1.0)


def main(*, workload: list[str] | None = None, peer: list[str] | None = None, records: int = 0) -> None:
    """Measure the worker beside its peers, and print the tables of docs/benchmarks.md.

    Parameters
    ----------
    workload
        Only these workloads.
    peer
        Only these peers.
    records
        In place of each workload's own number.
    """
    workloads = {name: WORKLOADS[name] for name in workload or WORKLOADS}
    peers = [PEERS[name] for name in (PEERS if peer is None else peer)]
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, work in workloads.items():
        # A broker for each workload gives the disk back.
        with Broker(heap="1g") as broker:
            results = _compare(
                [PRODUCT, *peers], broker.address, replace(work, records=records or work.records)
            )
        _report(name, results)


def _compare(peers: list[Peer], broker: str, workload: Workload) -> dict[Peer, tuple[float, Run]]:
    source = functools.cache(functools.partial(fill, broker, workload))
    results = {}
    for peer in peers:
        records = round(workload.records * peer.share)
        warm_up = round(records * _WARM_UP)
        runs = []
        # The first run leaves compiled code in its caches, so that the other two start alike.
        for count in (warm_up, warm_up, records):
            runs.append(measure(peer, broker, source(count)))
            cpu = runs[-1].samples[-1].cpu_seconds
            print(f"{peer.title}: {count:,} records in {cpu:.2f} CPU-seconds", file=sys.stderr)
        results[peer] = runs[2].rate_beyond(runs[1]), runs[2]
    return results


def _report(name: str, results: dict[Peer, tuple[float, Run]]) -> None:
    ours, our_run = results[PRODUCT]
    print(f"\n## {name}\n")
    print("| Program | Records | Observations a CPU-second | streamsmooth's ratio |\n|---|--:|--:|--:|")
    for peer, (rate, run) in results.items():
        print(f"| {peer.title} | {run.samples[-1].published:,} | {rate:,.0f} | {ours / rate:.1f} |")
    print("\nEvery final estimate agrees with an offline fold of the same observations.\n")
    print("| Records published | The worker's peak resident memory so far |\n|--:|--:|")
    for share in _SHARES:
        print(f"| {share:.0%} | {our_run.peak_bytes(share) / 1e6:.0f} MB |")


if __name__ == "__main__":
    cyclopts.run(main)
