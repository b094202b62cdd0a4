"""`streamsmooth check`: the command and the checks that it runs."""

from streamsmooth.cli.check.command import check

__all__ = ["check"]
