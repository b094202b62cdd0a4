"""Compiles with plain `njit` and Numba's own cache, on the releases that `tuned` was not written for.

The options are the same as there, and so are the results, bit for bit, and the rules for borrowed arrays.
Compiling takes longer, because Numba optimises each callee again in each of its callers.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event

from streamsmooth.jit.notices import announce_compiling
from streamsmooth.jit.sources import build_digest

_DURATION = "several minutes with this release of Numba"  # to compile all that a run needs
# 64 bits tell builds apart, and leave a file's name short enough for Windows.
_TAG_BYTES = 8
# Numba compiles under one lock. A thread that waited for it while holding a file's lock could deadlock.
_ONE_THREAD = threading.RLock()


def standalone(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that is compiled on its own, and whose machine code is kept on disk."""
    # Numba watches only a function's own file, and would go on running an old copy of what it calls. But it
    # names its files after the function, so under a name that holds the digest it cannot find stale code.
    identity = build_digest(function) + f"{function.__qualname__} {function.__code__.co_firstlineno}".encode()
    tag = hashlib.sha256(identity).digest()[:_TAG_BYTES].hex()
    function.__qualname__ += f"_{tag}"
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written to
        dispatcher = numba.njit(**options)(function)
    dispatcher.compile = _guarded(dispatcher.compile, dispatcher.stats.cache_path, tag)
    return dispatcher


def inline(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that is compiled as a part of its callers."""
    return numba.njit(**options)(function)


def _guarded(load_or_compile: Callable[[Any], Any], folder: str | None, tag: str) -> Callable[[Any], Any]:
    """A dispatcher's `compile` that says when it compiles, and reads only cache files that are whole."""

    def guarded(signature: Any) -> Any:
        with _ONE_THREAD, event.install_listener("numba:compile", _Announcer(kept=folder is not None)):
            if folder is not None:
                # A full disk costs the next run its head start. The code is in memory by then.
                with suppress(OSError), _checked_files(Path(folder), tag):
                    return load_or_compile(signature)
            return load_or_compile(signature)

    return guarded


@contextmanager
def _checked_files(folder: Path, tag: str) -> Iterator[None]:
    """Lock one function's cache files, and remove them unless they are as the last process left them.

    Numba numbers the files by an index that it does not lock, so two first runs could mix them up.
    """

    def files() -> list[Path]:
        return sorted(folder.glob(f"*{tag}*.nb[ic]"))

    def checksum() -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in files())).digest()

    record = folder / f"{tag}.sha256"
    with FileLock(folder / f"{tag}.lock"):
        recorded = record.read_bytes() if record.exists() else None
        if checksum() != recorded:
            for file in files():
                file.unlink()
        yield
        if (current := checksum()) != recorded:
            record.write_bytes(current)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Hears from Numba that it found no saved code, and tells the user."""

    def __init__(self, *, kept: bool) -> None:
        self._kept = kept

    def on_start(self, _: Any) -> None:
        announce_compiling(_DURATION, kept=self._kept)

    def on_end(self, _: Any) -> None:
        pass
