"""`streamsmooth check`: whether a worker would start, and find its fields."""

import sys
from pathlib import Path

from streamsmooth.errors import StreamsmoothError


def check(config: Path, /) -> None:
    """Check the settings, the broker, the topics and the stored state, and try the fields on recent records.

    It creates and changes nothing, so it may run beside the workers.

    Parameters
    ----------
    config
        The settings file.
    """
    import asyncio

    from streamsmooth.cli.check.steps import findings
    from streamsmooth.cli.terminal.plot import printable
    from streamsmooth.settings.loading import load

    settings = load(config)

    async def report() -> int:
        status = 0
        async for finding in findings(settings):
            if isinstance(finding, StreamsmoothError):
                status = max(status, finding.exit_status)
                print("error:", "\n".join(map(printable, str(finding).split("\n"))), file=sys.stderr)
            else:
                print(printable(finding), flush=True)
        return status

    if status := asyncio.run(report()):
        sys.exit(status)
