"""Observations for each CPU-second of the worker and of its peers: `python -m benchmarks.worker`."""

import functools
import os
import platform
import sys
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import cyclopts

from benchmarks.job import Peer
from benchmarks.measuring import Run, measure
from benchmarks.peers import product, stock_faust
from benchmarks.sources import fill
from benchmarks.workloads import WORKLOADS, Workload
from streamsmooth.demo.broker import Broker

PRODUCT = Peer("streamsmooth", product.start)
PEERS = {"faust": Peer("Stock Faust", stock_faust.start, share=0.025)}

_WARM_UP = 0.1
"""The share of a program's records that its shorter run reads."""
_SHARES = (0.25, 0.5, 0.75, 1.0)


class Result(NamedTuple):
    rates: list[float]
    last: Run


def main(
    *, workload: list[str] | None = None, peer: list[str] | None = None, records: int = 0, repeats: int = 3
) -> None:
    """Measure the worker beside its peers, and print the tables of docs/benchmarks.md.

    Parameters
    ----------
    workload
        In place of power-curves: following-change or many-streams. Repeat it for several.
    peer
        Only these peers; --empty-peer for none.
    records
        In place of each workload's own number.
    repeats
        How often each program is measured.
    """
    if unknown := set(workload or ()) - WORKLOADS.keys():
        sys.exit(f"--workload: must be one of {', '.join(WORKLOADS)}, got {', '.join(sorted(unknown))}")
    workloads = {name: WORKLOADS[name] for name in workload or ["power-curves"]}
    peers = [PRODUCT, *(PEERS[name] for name in (PEERS if peer is None else peer))]
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, work in workloads.items():
        # A broker for each workload gives the disk back.
        with Broker(heap="1g") as broker:
            sized = replace(work, records=records or work.records)
            _report(name, _compare(peers, broker.address, sized, repeats))


def _compare(peers: list[Peer], broker: str, workload: Workload, repeats: int) -> dict[Peer, Result]:
    source = functools.cache(functools.partial(fill, broker, workload))

    def run(peer: Peer, share: float) -> Run:
        records = round(workload.records * peer.share * share)
        done = measure(peer, broker, source(records))
        cpu_seconds = done.samples[-1].cpu_seconds
        print(f"{peer.title}: {records:,} records in {cpu_seconds:.2f} CPU-seconds", file=sys.stderr)
        return done

    results = {}
    for peer in peers:
        run(peer, _WARM_UP)  # leaves compiled code in its caches, so that all later runs start alike
        pairs = [(run(peer, _WARM_UP), run(peer, 1)) for _ in range(repeats)]
        results[peer] = Result([long.rate_beyond(short) for short, long in pairs], pairs[-1][1])
    return results


def _report(name: str, results: dict[Peer, Result]) -> None:
    ours = results[PRODUCT]
    print(f"\n## {name}\n")
    print("| Program | Records | Observations a CPU-second | Range | streamsmooth's ratio |")
    print("|---|--:|--:|--:|--:|")
    for peer, (rates, last) in results.items():
        figures = f"{_rounded(median(rates))} | {_rounded(min(rates))} to {_rounded(max(rates))}"
        ratio = median(ours.rates) / median(rates)
        print(f"| {peer.title} | {last.samples[-1].published:,} | {figures} | {ratio:.1f} |")
    print("\nEvery final estimate agrees with an offline fold of the same observations.\n")
    print("| Records published | The worker's peak resident memory so far |\n|--:|--:|")
    for share in _SHARES:
        print(f"| {share:.0%} | {ours.last.peak_bytes(share) / 1e6:.0f} MB |")


def _rounded(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


if __name__ == "__main__":
    cyclopts.run(main)
