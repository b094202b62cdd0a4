"""Compiles with the private parts of one Numba release, for faster code that is built and loaded sooner."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from streamsmooth.jit.linking import InlineCompiler, StandaloneCompiler, standalone_libraries
from streamsmooth.jit.notices import announce_compiling
from streamsmooth.jit.saved_code import CodeFiles, SavedCode
from streamsmooth.jit.sources import build_digest

_DURATION = "a minute"  # to compile all that a run needs


def standalone(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that is compiled on its own, and whose machine code is kept on disk."""
    dispatcher = numba.njit(pipeline_class=StandaloneCompiler, **options)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:
        dispatcher._cache = _NoCache()
    return dispatcher


def inline(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that is compiled only as a part of its callers."""
    return numba.njit(pipeline_class=InlineCompiler, **options)(function)


class _Cache(FunctionCache):  # type: ignore[misc]
    """One function's machine code on disk, in the folder that Numba chooses."""

    _impl_class = SavedCode

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = CodeFiles(self._cache_path, self._impl.filename_base, build_digest(function))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own would first import its whole compiler, and SciPy. Saved code needs only the runtime.
        rtsys.initialize(context)
        found = self._load_overload(signature, context)
        if found is None:
            announce_compiling(_DURATION, kept=True)
        else:
            standalone_libraries.add(found.library)
        return found

    def save_overload(self, signature: Any, code: Any) -> None:
        # A full disk costs the next run its head start, and this one nothing.
        with suppress(OSError):
            super().save_overload(signature, code)


class _NoCache(NullCache):  # type: ignore[misc]
    """Stands in for the cache when neither the install nor the user's cache folder can be written to."""

    def load_overload(self, signature: Any, context: Any) -> None:
        announce_compiling(_DURATION, kept=False)
