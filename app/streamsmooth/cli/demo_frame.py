"""One picture of the demo: the curves, and what they say at one wind speed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from streamsmooth.cli.terminal_plot import Event, plot
from streamsmooth.demo.farm import READINGS_A_DAY

_WIND = 8
_WIDEST, _TALLEST = 120, 40
_HEADINGS = ("readings", f"kW at {_WIND} m/s", "95% interval", "kW per m/s", "bandwidth")


@dataclass(frozen=True)
class Frame:
    """Draws whatever `curves` holds at the time, to fit the console."""

    curves: Mapping[str, Event]
    footer: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        events = [self.curves[turbine] for turbine in sorted(self.curves)]
        width = min(options.max_width, _WIDEST)
        days = max(event["count"] for event in events) // READINGS_A_DAY + 1
        title = Text.assemble(("streamsmooth", "bold"), f"  a simulated wind farm, day {days:,}")
        # Besides the table's rows: its heading, the title, the footer and three empty lines.
        height = min(options.size.height, _TALLEST) - len(events) - 6
        picture = plot([_with_units(event) for event in events], width, height)
        yield title
        yield ""
        yield Text.from_ansi(picture, no_wrap=True, overflow="crop")
        yield ""
        yield _table(events)
        if self.footer:
            yield Text(f"\n{self.footer}", style="dim", no_wrap=True, overflow="ellipsis", end="")


def _with_units(event: Event) -> Event:
    return {**event, "y": "power (kW)", "points": {"wind (m/s)": event["points"]["wind"]}}


def _table(events: list[Event]) -> Table:
    table = Table(Column("turbine", no_wrap=True), box=None, pad_edge=False)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    for event in events:
        value, lower, upper = (_read_off(event, event[measure]) for measure in ("value", "lower", "upper"))
        bandwidth = event["bandwidth"]["wind"]
        table.add_row(
            event["stream"],
            f"{event['count']:,}",
            value or "-",
            f"{lower} to {upper}" if lower and upper else "-",
            _read_off(event, event["derivatives"]["wind"]["value"]) or "-",
            f"{bandwidth:.2f} m/s" if bandwidth else "-",
        )
    return table


def _read_off(event: Event, values: list[float | None]) -> str | None:
    """A quantity at the chosen wind, if the targets on both sides know it."""
    if not values:
        return None
    value = np.interp(_WIND, event["points"]["wind"], np.array(values, dtype=float), np.nan, np.nan)
    return None if np.isnan(value) else f"{value:,.0f}"
