"""The ways that `fit` gives out its estimates."""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import orjson

from streamsmooth.cli.fit.alerts import AlertLog
from streamsmooth.cli.terminal.alert_text import drift_text
from streamsmooth.cli.terminal.plot import plot, printable
from streamsmooth.errors import SettingsError, StreamsmoothError
from streamsmooth.records.events.tables import inert, summary_of, table_of
from streamsmooth.settings.estimator import Estimator

# The table and the plot each fit about one screen.
MOST_STREAMS_LISTED = 20
_PLOT_COLUMNS, _PLOT_LINES = 110, 22


def print_json(events: Iterable[bytes]) -> None:
    """Print one event a line."""
    for event in events:
        sys.stdout.buffer.write(event + b"\n")


def print_csv(events: Iterable[bytes]) -> None:
    """Print the events as CSV: one row a target, under one header."""
    writer = csv.writer(sys.stdout)
    terminal = sys.stdout.isatty()

    def cell(text: str) -> str:
        return inert(printable(text) if terminal else text)

    for count, event in enumerate(map(orjson.loads, events)):
        table = table_of({**event, "stream": cell(event["stream"])})
        if count == 0:
            writer.writerow(map(cell, table))
        writer.writerows(zip(*table.values(), strict=True))


def print_summary(listed: Iterable[bytes], streams: int, settings: Estimator, alerts: AlertLog) -> None:
    """A plot, a line for each of the first streams, and the drifts of all."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    events = list(map(orjson.loads, listed))
    console = Console(highlight=False)
    print(plot(events, min(console.width, _PLOT_COLUMNS), _PLOT_LINES))
    cells = summary_of(events)
    if settings.anomalies:
        counts = (f"{alerts.anomalies[event['stream']]:,}" for event in events)
        for line, count in zip(cells, ["anomalies", *counts], strict=True):
            line.insert(2, count)
    header, *rows = ([Text(printable(cell)) for cell in row] for row in cells)
    table = Table(*(Column(title, overflow="fold") for title in header), box=box.SIMPLE_HEAD)
    for column in table.columns[1 : 3 if settings.anomalies else 2]:
        column.justify = "right"
    for row in rows:
        table.add_row(*row)
    console.print(table)
    if streams > len(events):
        print(f"and {streams - len(events):,} more streams; --format json or csv prints them all")
    _print_drifts(alerts)


def _print_drifts(alerts: AlertLog) -> None:
    """A line for each of the first drift events, in the order of the file."""
    for row, event in alerts.first_drifts:
        parts = event["stream"], event["time"], f"row {row:,}", drift_text(event)
        print(printable("  ".join(filter(None, parts))))
    if rest := alerts.drift_reasons.total() - len(alerts.first_drifts):
        print(f"and {rest:,} more drift events; --drift-to writes them all")


def check_page_path(path: Path) -> None:
    """Refuse a name that no browser would open as a page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"--plot: must name an .html file to write, got {str(path)!r}")


def write_page(path: Path, listed: Iterable[bytes], streams: int, report: str) -> None:
    """Write the plots of the first streams as one HTML page."""
    from streamsmooth.figures.page import page

    events = list(map(orjson.loads, listed))
    rest = f" The first {len(events)} of {streams:,} streams are shown." if streams > len(events) else ""
    try:
        path.write_text(page(events, f"{printable(report)}.{rest}"), "utf-8")
    except OSError as error:
        raise StreamsmoothError(f"{path}: cannot write the plot: {error.strerror}") from None
    print(f"Wrote {path}", file=sys.stderr)
