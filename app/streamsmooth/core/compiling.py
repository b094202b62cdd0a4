"""Numba's options, set once for the whole package."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (streamsmooth[\w.]+) import ([\w, ]*)", re.MULTILINE)


@functools.cache
def _digest(path: Path) -> bytes:
    """Hash a module's source with that of every module of ours that it imports."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for origin, names in _IMPORT.findall(source):
        place = _ROOT.joinpath(*origin.decode().split("."))
        modules = [place / name for name in names.decode().split(", ")] if place.is_dir() else [place]
        digest.update(b"".join(_digest(module.with_suffix(".py")) for module in modules))
    return digest.digest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a function's own file, and would go on running an old copy of what it calls."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), _digest(Path(self._py_func.__code__.co_filename))


def compiled(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    The GIL is released, because Kafka's heartbeats need it. There is no fast-math: NaN keeps its
    meaning, and sums are added in the order written, so a replay gives the same bits.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a small function that only compiled code calls, into each of its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def portable(function: Function) -> Function:
    """Leave a function as it is for Python's use, and let compiled code call it too."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))
