"""`streamsmooth serve`: the query API and the live page, run until told to stop."""

from pathlib import Path

from streamsmooth.cli.startup import begin, require_unix


def serve(config: Path, /) -> None:
    """Answer queries and show a live page, from the estimate topics. It writes nothing.

    Parameters
    ----------
    config
        The workers' settings file, with [serve] for the address and the token.
    """
    require_unix("serve")
    settings = begin(config)
    from streamsmooth.web.process import run

    run(settings)
