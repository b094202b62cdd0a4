"""The three ways that `fit` prints its estimates."""

import csv
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamsmooth.cli.terminal_plot import plot, printable
from streamsmooth.records.tables import inert, table_of

MOST_STREAMS_LISTED = 20
_PLOT_COLUMNS, _PLOT_LINES = 110, 22


def print_json(events: Iterable[bytes]) -> None:
    """One event a line."""
    for event in events:
        sys.stdout.buffer.write(event + b"\n")


def print_csv(events: Iterable[bytes]) -> None:
    """One row a target, under one header."""
    writer, terminal = csv.writer(sys.stdout), sys.stdout.isatty()

    def cell(text: str) -> str:
        return inert(printable(text) if terminal else text)

    for count, event in enumerate(map(orjson.loads, events)):
        table = table_of({**event, "stream": cell(event["stream"])})
        if count == 0:
            writer.writerow(map(cell, table))
        writer.writerows(zip(*table.values(), strict=True))


def print_summary(listed: Iterable[bytes], streams: int) -> None:
    """A plot, and a line for each of the first streams."""
    events, console = list(map(orjson.loads, listed)), Console(highlight=False)
    print(plot(events, min(console.width, _PLOT_COLUMNS), _PLOT_LINES))
    estimate = Text(printable(events[0]["y"] or "density"))
    table = Table(
        Column("stream", overflow="fold"),
        Column("count", justify="right"),
        "bandwidth",
        Column(estimate),
        "notes",
        box=box.SIMPLE_HEAD,
    )
    for event in events:
        table.add_row(*map(Text, _line(event)))
    console.print(table)
    if streams > len(events):
        print(f"and {streams - len(events):,} more streams; --format json or csv prints them all")


def _line(event: Mapping[str, Any]) -> list[str]:
    known = [value for value in event["value"] if value is not None]
    return [
        printable(event["stream"]),
        f"{event['count']:,}",
        ", ".join("none" if width is None else f"{width:.3g}" for width in event["bandwidth"].values()),
        f"{min(known):.5g} to {max(known):.5g}" if known else "undetermined",
        ", ".join(event["notes"]),
    ]
