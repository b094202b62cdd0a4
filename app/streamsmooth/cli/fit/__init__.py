"""`streamsmooth fit`: the command, its flags and its outputs."""

from streamsmooth.cli.fit.command import fit

__all__ = ["fit"]
