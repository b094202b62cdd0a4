"""A digest of all the source behind a compiled function, so that stale machine code is never loaded."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba

_PACKAGE = Path(__file__).parents[__name__.count(".") - 1]
# Parsing every module would double the time to start. A test holds this pattern to Python's own parser.
_IMPORT = re.compile(rb"^from streamsmooth((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)


def build_digest(function: Callable[..., Any]) -> bytes:
    """The hash of what a function's machine code depends on, besides its argument types and the processor."""
    return hashlib.sha256(_compiler_digest() + source_digest(Path(function.__code__.co_filename))).digest()


@functools.cache
def _compiler_digest() -> bytes:
    """The hash of how code is compiled. All of this folder counts, as some imports here are in an `if`."""
    tools = f"{numba.__version__} {llvmlite.__version__} {bool(numba.config.BOUNDSCHECK)}".encode()
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(tools + b"".join(map(source_digest, modules))).digest()


def imported_by(source: bytes) -> list[Path]:
    """The files of the package's modules that a module's source imports at its top level."""
    found = []
    for dotted, names in _IMPORT.findall(source):
        origin = _PACKAGE.joinpath(*dotted.decode().split("."))
        if origin.is_dir():
            modules = (origin / f"{name.split()[0]}.py" for name in re.findall(r"\w[\w ]*", names.decode()))
            found += [module for module in modules if module.exists()]
        else:
            found.append(origin.with_suffix(".py"))
    return found


@functools.cache
def source_digest(path: Path) -> bytes:
    """The hash of a module's source, and of every module of the package that it imports, however far down."""
    source = path.read_bytes()
    return hashlib.sha256(source + b"".join(map(source_digest, imported_by(source)))).digest()
