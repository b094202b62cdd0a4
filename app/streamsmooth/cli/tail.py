"""`streamsmooth tail`: the estimates, as they are committed."""

from pathlib import Path
from typing import Literal


def tail(
    config: Path,
    /,
    *,
    estimator: str | None = None,
    stream: str | None = None,
    format: Literal["text", "json"] = "text",
) -> None:
    """Print each stream's latest estimate, then every new one, until Ctrl-C.

    Parameters
    ----------
    config
        The settings file.
    estimator
        Only this estimator.
    stream
        Only this stream.
    format
        A summary of each event, or the whole event as one line of JSON.
    """
    import asyncio
    from contextlib import aclosing

    from streamsmooth.cli.event_lines import json_line, text_line
    from streamsmooth.kafka.following import follow
    from streamsmooth.settings.loading import load

    settings = load(config)
    line = json_line if format == "json" else text_line

    async def show() -> None:
        async with aclosing(follow(settings, settings.choose(estimator))) as updates:
            async for name, key, event in updates:
                if stream in (None, key):
                    print(line(name, key, event), flush=True)

    asyncio.run(show())
