"""`streamsmooth fit`: the workers' engine on a file."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from streamsmooth.cli.fit_flags import chosen_estimator, with_estimator_flags
from streamsmooth.errors import InputError
from streamsmooth.settings.estimator import Estimator

if TYPE_CHECKING:
    from streamsmooth.engine.engine import Engine

MOST_BAD_ROWS_SHOWN = 20


@with_estimator_flags
def fit(
    file: Annotated[Path, Parameter(help="A CSV or Parquet file.")],
    /,
    *,
    config: Annotated[Path | None, Parameter(help="Take the estimator from a settings file.")] = None,
    estimator: Annotated[str | None, Parameter(help="Which one, if the file has several.")] = None,
    format: Annotated[
        Literal["summary", "json", "csv"],
        Parameter(help="A plot and a table, each stream's event on a line, or a row for each target."),
    ] = "summary",
    **flags: list[str] | None,
) -> None:
    """Estimate from a file, with no broker."""
    name, settings = chosen_estimator(config, estimator, flags)

    from streamsmooth.cli.fit_output import MOST_STREAMS_LISTED, print_csv, print_json, print_summary
    from streamsmooth.engine.engine import Engine
    from streamsmooth.records.events import estimate_event

    engine = Engine(name, settings, max_streams=settings.max_streams)
    _fold_file(engine, file, settings)
    streams = sorted(engine.streams)
    listed = streams[:MOST_STREAMS_LISTED] if format == "summary" else streams
    events = (estimate_event(engine.curve(stream)) for stream in listed)
    if format == "summary":
        print_summary(events, len(streams))
    else:
        (print_json if format == "json" else print_csv)(events)


def _fold_file(engine: "Engine", file: Path, settings: Estimator) -> None:
    """Fold in every usable row, and tell what became of the others."""
    from streamsmooth.records.files import read_file

    used, refused, skipped, bad = 0, 0, Counter[str](), Counter[str]()
    for rows in read_file(file, settings):
        for row in rows.bad[: max(MOST_BAD_ROWS_SHOWN - bad.total(), 0)]:
            print(f"{file}: row {row.row:,}: {row.text}", file=sys.stderr)
        if len(rows.observations.stream):
            refused += engine.fold(rows.observations)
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
    print(f"{file}: {'; '.join(parts)}", file=sys.stderr)
