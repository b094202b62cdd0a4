"""`streamsmooth fit`: the workers' engine on a file."""

import gc
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from streamsmooth.cli.fit.destinations import check_destinations
from streamsmooth.cli.fit.flags import chosen_estimator, with_estimator_flags
from streamsmooth.cli.terminal.progress import progress_bar
from streamsmooth.errors import InputError, SettingsError
from streamsmooth.settings.estimator import Estimator

if TYPE_CHECKING:
    from streamsmooth.cli.fit.alerts import AlertLog
    from streamsmooth.engine.engine import Engine

# Enough to show what is wrong without scrolling the estimates away. The rest are counted.
MOST_BAD_ROWS_SHOWN = 20
# The rate of false alarms when --anomalies-to is given alone: one observation in a thousand.
USUAL_RATE = 0.001


@with_estimator_flags
def fit(
    file: Annotated[
        Path,
        Parameter(
            help="CSV, JSON Lines or Parquet, plain or gzipped; - for standard input.",
            allow_leading_hyphen=True,
        ),
    ],
    /,
    *,
    config: Annotated[Path | None, Parameter(help="Take the estimator from a settings file.")] = None,
    estimator: Annotated[str | None, Parameter(help="Which one, if the file has several.")] = None,
    format: Annotated[
        Literal["summary", "json", "csv"],
        Parameter(help="A plot and a table, each stream's event on a line, or a row for each target."),
    ] = "summary",
    plot: Annotated[Path | None, Parameter(help="Also draw the estimates, as one HTML page.")] = None,
    anomalies_to: Annotated[
        Path | None,
        Parameter(help=f"Write each anomaly event on a line of this file. Implies --anomalies {USUAL_RATE}."),
    ] = None,
    drift_to: Annotated[
        Path | None, Parameter(help="Write each drift event on a line of this file. Implies --drift.")
    ] = None,
    **flags: list[str] | None,
) -> None:
    """Estimate from a file, with no broker."""
    implied = {"anomalies": USUAL_RATE if anomalies_to else None, "drift": drift_to is not None}
    name, settings = chosen_estimator(config, estimator, flags, implied)
    for setting, path in (("anomalies", anomalies_to), ("drift", drift_to)):
        if path and getattr(settings, setting) is None:
            raise SettingsError(f"--{setting}-to: needs {setting} to be on, got {setting} = false")
    check_destinations({"--plot": plot, "--anomalies-to": anomalies_to, "--drift-to": drift_to}, file, config)

    # The imports make many objects and no garbage, and every collection would walk them again.
    gc.disable()
    from streamsmooth.cli.fit import output
    from streamsmooth.cli.fit.alerts import AlertLog
    from streamsmooth.engine.engine import Engine
    from streamsmooth.records.events.encoding import estimate_event

    gc.freeze()
    gc.enable()
    if plot:
        output.check_page_path(plot)
    engine = Engine(name, settings, max_streams=settings.max_streams)
    with (
        closing(AlertLog(str(file), anomalies_to, drift_to)) as alerts,
        progress_bar("Reading") as progress,
    ):
        report = _fold_file(engine, file, settings, alerts, progress)
    print(report, file=sys.stderr)
    streams = sorted(engine.streams)

    def events(most: int | None) -> Iterator[bytes]:
        return (estimate_event(engine.curve(stream), settings) for stream in streams[:most])

    if plot:
        output.write_page(
            plot,
            events(output.MOST_STREAMS_LISTED),
            len(streams),
            report.removeprefix(f"{file.parent}{os.sep}"),
        )
    if format == "summary":
        output.print_summary(events(output.MOST_STREAMS_LISTED), len(streams), settings, alerts)
    else:
        (output.print_json if format == "json" else output.print_csv)(events(None))


def _fold_file(
    engine: "Engine", path: Path, settings: Estimator, alerts: "AlertLog", progress: Callable[[float], None]
) -> str:
    """Fold in every usable row, and say what became of the others."""
    from streamsmooth.records.files.content import name_of
    from streamsmooth.records.files.reading import read_file
    from streamsmooth.records.memory import keep_freed_memory

    keep_freed_memory()
    file = name_of(path)
    used = 0
    refused = 0
    skipped = Counter[str]()
    bad = Counter[str]()
    for rows in read_file(path, settings, progress):
        for row in rows.bad[: max(MOST_BAD_ROWS_SHOWN - bad.total(), 0)]:
            print(f"{file}: row {row.row:,}: {row.text}", file=sys.stderr)
        if len(rows.observations.stream):
            refused += engine.fold(rows.observations)
            alerts.add(engine.take_alerts(), rows)
        used += len(rows.observations.stream)
        skipped.update(rows.skipped)
        bad.update(row.reason for row in rows.bad)
    parts = [f"used {used - refused:,} of {used + skipped.total() + bad.total():,} rows"]
    for outcome, reasons in (("skipped", skipped), ("could not read", bad)):
        if reasons:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
            parts.append(f"{outcome} {reasons.total():,} ({counts})")
    if refused:
        parts.append(
            f"refused {refused:,} whose streams are past the first {settings.max_streams:,} (--max-streams)"
        )
    if not used:
        raise InputError(f"{file}: nothing to estimate from: {'; '.join(parts)}")
    return f"{file}: {'; '.join(parts + alerts.totals(settings))}"
