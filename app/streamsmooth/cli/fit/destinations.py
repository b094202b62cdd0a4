"""Checks the files that `fit` will write, before it reads anything."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from streamsmooth.errors import SettingsError


def check_destinations(written: Mapping[str, Path | None], data: Path, config: Path | None) -> None:
    """Refuse a file, named by its flag, that cannot be made or that would replace one in use."""
    taken = {_identity(data): "the input"}
    if config:
        taken[_identity(config)] = "--config"
    for flag, path in written.items():
        if path is None:
            continue
        if str(path) == "-" or path.is_dir() or not path.parent.is_dir():
            raise SettingsError(f"{flag}: must be a file in a folder that exists, got {str(path)!r}")
        if (other := taken.setdefault(_identity(path), flag)) != flag:
            raise SettingsError(f"{flag}: must not be the same file as {other}, got {str(path)!r}")


def _identity(path: Path) -> tuple[int, int] | str:
    """A key that is equal for all names of one file: links, letter cases, and redirected input."""
    try:
        status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
