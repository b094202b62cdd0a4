"""`streamsmooth demo`: the command and what it shows in the terminal."""

from streamsmooth.cli.demo.command import demo

__all__ = ["demo"]
