"""The decorators that compile the package's functions, and the rules that each one sets.

None uses fast-math: NaN keeps its meaning, and sums are added in the order written, so a replay gives the
same bits. Division by zero gives infinity or NaN, as in NumPy.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

TUNED_RELEASE = ["0", "68"]
"""The Numba release whose private parts `tuned` was written for and is tested on."""

if numba.__version__.split(".")[:2] == TUNED_RELEASE:
    from streamsmooth.jit import tuned as _compiler
else:
    from streamsmooth.jit import plain as _compiler  # type: ignore[no-redef]

Function = TypeVar("Function", bound=Callable[..., Any])

# The wrappers let C and Python call a function. Those that nothing would use only take time to compile.
_EVERY = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = _EVERY | {"forceinline": True, "no_cpython_wrapper": True}
# Kafka's heartbeats need the GIL while a batch is folded.
_COMPILED = _EVERY | {"nogil": True}
# Whether references to arrays are counted. A function that did not say would do as its first caller does.
_COUNTING = {"_nrt": True}
_BORROWING = {"_nrt": False}


def compiled(function: Function) -> Function:
    """Compile a function on first use, for Python or compiled code to call, and keep the code on disk."""
    return cast(Function, _compiler.standalone(function, _COMPILED | _COUNTING))


def compiled_borrowing(function: Function) -> Function:
    """Compile a function as `compiled` does, under the rules of `borrowing`."""
    return cast(Function, _compiler.standalone(function, _COMPILED | _BORROWING))


def inlined(function: Function) -> Function:
    """Compile a small function into each of its callers. Python must not call it."""
    return cast(Function, _compiler.inline(function, _INLINED | _COUNTING))


def borrowing(function: Function) -> Function:
    """Inline a function that counts no references to arrays, which in a loop cost more than the arithmetic.

    Its caller keeps its arguments alive. So it must not make an array or return one, and from its callees it
    may get only views from `part_of`.
    """
    return cast(Function, _compiler.inline(function, _INLINED | _BORROWING))


def portable(function: Function) -> Function:
    """Leave a function as it is for Python's use, and let compiled code call it too."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True, **_COUNTING)(function))
