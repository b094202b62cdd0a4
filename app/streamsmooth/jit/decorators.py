"""Numba's options, set once for the whole package."""

import fcntl
import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from streamsmooth.jit.linking import PartCompiler, WholeCompiler, finished
from streamsmooth.jit.saved_code import SavedCode
from streamsmooth.jit.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINING = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a function's own file, and would go on running an old copy of what it calls."""

    _impl_class = SavedCode

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        source = source_digest(Path(self._py_func.__code__.co_filename))
        return *super()._index_key(signature, codegen), source, bool(numba.config.BOUNDSCHECK)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own would first import its whole compiler, and SciPy. Saved code needs only the runtime.
        rtsys.initialize(context)
        with self._locked(fcntl.LOCK_SH):
            found = self._load_overload(signature, context)
        if found is None:
            _announce("which can take a minute; the code is kept for later runs")
        else:
            finished.add(found.library)
        return found

    def save_overload(self, signature: Any, code: Any) -> None:
        # A full disk costs the next run its head start, and this one nothing.
        with suppress(OSError), self._locked(fcntl.LOCK_EX):
            super().save_overload(signature, code)

    @contextmanager
    def _locked(self, kind: int) -> Iterator[None]:
        """Numba numbers its files by an index that it does not lock, so two first runs could mix them up."""
        with ExitStack() as stack:
            with suppress(OSError):
                folder = os.open(self._cache_path, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, kind)
            yield


class _NoCache(NullCache):  # type: ignore[misc]
    """For when neither the install nor the user's cache folder can be written to."""

    def load_overload(self, signature: Any, context: Any) -> None:
        _announce("as every run must until NUMBA_CACHE_DIR names a folder that can be written to")


@functools.cache
def _announce(why: str) -> None:
    """Python prints a warning on stderr unless the program has set up a log of its own."""
    logging.getLogger("streamsmooth").warning("compiling, %s", why)


def _kept(function: Function, *, counting: bool) -> Function:
    dispatcher = numba.njit(nogil=True, pipeline_class=WholeCompiler, _nrt=counting, **_OPTIONS)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:
        dispatcher._cache = _NoCache()
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    The GIL is released, because Kafka's heartbeats need it. There is no fast-math: NaN keeps its
    meaning, and sums are added in the order written, so a replay gives the same bits.
    """
    return _kept(function, counting=True)


def compiled_borrowing(function: Function) -> Function:
    """`compiled`, under the rules of `borrowing`."""
    return _kept(function, counting=False)


def inlined(function: Function) -> Function:
    """Compile a small function that only compiled code calls, into each of its callers."""
    return cast(Function, numba.njit(_nrt=True, **_INLINING)(function))


def borrowing(function: Function) -> Function:
    """Inline a function that counts no references, which in a loop cost more than the arithmetic.

    So it must not make an array or return one, and from its callees it may get only views from `part_of`.
    """
    return cast(Function, numba.njit(_nrt=False, **_INLINING)(function))


def portable(function: Function) -> Function:
    """Leave a function as it is for Python's use, and let compiled code call it too."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True, _nrt=True)(function))
