"""`streamsmooth tail`: the estimates, anomalies and drifts, as they are committed."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from cyclopts import Parameter

from streamsmooth.errors import SettingsError


def tail(
    config: Path,
    /,
    *,
    estimator: str | None = None,
    stream: str | None = None,
    only: Annotated[list[Literal["estimates", "anomalies", "drift"]] | None, Parameter(negative=())] = None,
    format: Literal["text", "json"] = "text",
) -> None:
    """Print each stream's latest estimate and drift, then every new event, until Ctrl-C.

    Parameters
    ----------
    config
        The settings file.
    estimator
        Only this estimator.
    stream
        Only this stream.
    only
        Only this kind of event. Repeat it for two.
    format
        A summary of each event, or the whole event as one line of JSON.
    """
    import asyncio
    from contextlib import aclosing

    from streamsmooth.cli.terminal.event_lines import json_line, text_line
    from streamsmooth.kafka.following import Kind, follow
    from streamsmooth.settings.loading import load

    settings = load(config)
    estimators = settings.choose(estimator)
    for kind in only or ():
        if kind != "estimates" and not any(getattr(settings.estimators[name], kind) for name in estimators):
            raise SettingsError(
                f"--only {kind}: needs the setting {kind}, which is off for {', '.join(estimators)}"
            )
    line = json_line if format == "json" else text_line

    async def show() -> None:
        async with aclosing(follow(settings, estimators, only or get_args(Kind))) as updates:
            async for update in updates:
                if stream in (None, update.stream):
                    print(line(update), flush=True)

    asyncio.run(show())
