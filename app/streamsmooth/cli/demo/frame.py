"""One picture of the demo: the curves, what they say at one wind speed, and what has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from streamsmooth.cli.terminal.alert_text import aspect_text
from streamsmooth.cli.terminal.plot import Event, plot
from streamsmooth.demo.pipeline import Received
from streamsmooth.demo.story import FAULT

# In m/s: on the steep part of the power curve, where data are plentiful.
_WIND = 8
# In characters. A larger plot shows no more.
_WIDEST, _TALLEST = 120, 40
_HEADINGS = (f"median kW at {_WIND} m/s", "p10 to p90", "kW per m/s", "anomalies")
_STORY_LINES = 2
_FEWEST_COLUMNS_WITH_RANGE = 100
"""In a narrower terminal, there is no room for a second plot."""
_FEWEST_LINES_WITH_GAPS = 30
"""In a terminal with fewer lines, the plot takes those that would be left empty."""
_ALARM = "bold red"


@dataclass(frozen=True)
class Frame:
    """Draws whatever `received` holds at the time, to fit the console."""

    received: Received
    page: str = ""
    footer: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        received = self.received
        events = [received.curves[turbine] for turbine in sorted(received.curves)]
        states = {drift["stream"]: drift["state"] for drift in received.drifts}
        drifting = [turbine for turbine, state in states.items() if state == "started"]
        width = min(options.max_width, _WIDEST)
        day = max(map(received.day_of, events))
        title = Text.assemble(("streamsmooth", "bold"), f"  a simulated wind farm, day {day:,}")
        if self.footer:
            title.append("  (Ctrl-C stops)", "dim")
        gaps = options.size.height >= _FEWEST_LINES_WITH_GAPS
        # Besides the table's rows and the story: its heading, the title, two footers and the empty lines.
        height = min(options.size.height, _TALLEST) - len(events) - _STORY_LINES - 6 - 2 * gaps
        yield title
        yield from [""] * gaps
        yield _plots(events, received, drifting, width, height)
        yield ""
        yield _table(events, received, drifting)
        yield ""
        for line in list(_story(received, day))[-_STORY_LINES:]:
            yield Text.from_markup(line, overflow="ellipsis")
        if self.footer:
            yield from [""] * gaps
            yield Text.assemble("Live page: ", (self.page, f"bold link {self.page}"), no_wrap=True)
            yield Text(self.footer, style="dim", no_wrap=True, overflow="ellipsis", end="")


def _with_units(event: Event) -> Event:
    return {**event, "y": "power (kW)", "points": {"wind (m/s)": event["points"]["wind"]}}


def _plots(
    events: Sequence[Event], received: Received, drifting: list[str], width: int, height: int
) -> Table:
    """Every turbine's median, and beside that the normal range of the one that will lose power."""
    earlier = [
        {**_with_units(event), "stream": f"{turbine} on day {received.day_of(event)}"}
        for turbine, event in received.before_fault.items()
        if turbine in drifting
    ]
    panels = [([_with_units(event) for event in events], earlier)]
    if width >= _FEWEST_COLUMNS_WITH_RANGE:
        watched = {**_with_units(received.curves[FAULT.turbine]), "y": f"{FAULT.turbine} (kW)"}
        panels.append(([watched], []))
    pictures = [plot(drawn, width // len(panels) - 1, height, behind) for drawn, behind in panels]
    grid = Table.grid(padding=(0, 1))
    grid.add_row(*(Text.from_ansi(picture, no_wrap=True, overflow="crop") for picture in pictures))
    return grid


def _story(received: Received, day: int) -> Iterator[str]:
    """What the simulator did, and what the worker made of it, as markup."""
    loss = f"{FAULT.turbine} loses {FAULT.loss:.0%} of its power"
    if day < FAULT.day:
        yield f"[dim]All is well, until on day {FAULT.day} {loss}.[/]"
    else:
        yield f"day {FAULT.day}  {loss}. The worker is not told."
    if not received.drifts:
        yield "[dim]No drift so far.[/]"
    for drift in received.drifts:
        yield f"day {received.day_of(drift)}  {_drift_line(drift)}"


def _drift_line(drift: Event) -> str:
    """A drift event of the farm in words, as markup."""
    turbine = drift["stream"]
    if drift["reason"] == "recovered":
        return f"The drift ends: {turbine} is back at its earlier level."
    if drift["reason"] == "became-reference":
        return f"The drift ends: {turbine}'s present level counts as normal."
    change = drift["change"]
    head = "Drift" if drift["reason"] == "departed" else "Further drift"
    subject = turbine if drift["moved"] == "centre" else f"{turbine}'s {aspect_text(drift)}"
    size = f"{abs(change):,.0f} kW {'short' if change < 0 else 'over'} at {drift['at']['wind']:.1f} m/s"
    levels = f"{drift['recent']:,.0f} instead of {drift['reference']:,.0f}"
    return f"[{_ALARM}]{head}: {subject} is {size}[/], giving {levels}."


def _table(events: Sequence[Event], received: Received, drifting: list[str]) -> Table:
    table = Table(Column("turbine", no_wrap=True), box=None, pad_edge=False)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    for event in events:
        curves = event["quantile_curves"]
        lower, value, upper = (_read_off(event, curves[share]["value"]) for share in ("0.1", "0.5", "0.9"))
        table.add_row(
            event["stream"],
            value or "-",
            f"{lower} to {upper}" if lower and upper else "-",
            _read_off(event, event["derivatives"]["wind"]["value"]) or "-",
            f"{received.anomalies[event['stream']]:,}",
            style=_ALARM if event["stream"] in drifting else None,
        )
    return table


def _read_off(event: Event, values: list[float | None]) -> str | None:
    """A quantity at the chosen wind, if the targets on both sides know it."""
    if not values:
        return None
    value = np.interp(_WIND, event["points"]["wind"], np.array(values, dtype=float), np.nan, np.nan)
    return None if np.isnan(value) else f"{value:,.0f}"
