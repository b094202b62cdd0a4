"""The ways that `fit` gives out its estimates."""

import csv
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import orjson

from streamsmooth.cli.terminal_plot import plot, printable
from streamsmooth.errors import SettingsError, StreamsmoothError
from streamsmooth.records.tables import inert, summary_of, table_of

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


def print_summary(listed: Iterable[bytes], streams: int, log: Collection[str]) -> None:
    """A plot, and a line for each of the first streams."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    events, console = list(map(orjson.loads, listed)), Console(highlight=False)
    print(plot(events, min(console.width, _PLOT_COLUMNS), _PLOT_LINES, log))
    header, *rows = ([Text(printable(cell)) for cell in row] for row in summary_of(events))
    table = Table(*(Column(title, overflow="fold") for title in header), box=box.SIMPLE_HEAD)
    table.columns[1].justify = "right"
    for row in rows:
        table.add_row(*row)
    console.print(table)
    if streams > len(events):
        print(f"and {streams - len(events):,} more streams; --format json or csv prints them all")


def check_page_path(path: Path, data: Path) -> None:
    """Refuse, before any row is read, a page that could not be written or would replace the data."""
    if path.is_dir() or not path.parent.is_dir():
        raise SettingsError(f"--plot: must be a file in a folder that exists, got {str(path)!r}")
    if path.suffix.lower() not in (".html", ".htm") or path.resolve() == data.resolve():
        raise SettingsError(f"--plot: must name an .html file to write, got {str(path)!r}")


def write_page(path: Path, listed: Iterable[bytes], streams: int, log: Collection[str], tally: str) -> None:
    """The first streams, as one page."""
    from streamsmooth.figures.page import page

    events = list(map(orjson.loads, listed))
    rest = f" The first {len(events)} of {streams:,} streams are shown." if streams > len(events) else ""
    try:
        path.write_text(page(events, log, f"{printable(tally)}.{rest}"), "utf-8")
    except OSError as error:
        raise StreamsmoothError(f"{path}: cannot write the plot: {error.strerror}") from None
    print(f"Wrote {path}", file=sys.stderr)
