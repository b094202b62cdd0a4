"""Lets compiled code view the memory at an address, whose owner Python keeps alive."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic, overload

from streamsmooth.core.arrays import Floats


def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


pointer = intrinsic(_pointer)


def viewer(kind: np.dtype[np.void]) -> Callable[[Floats], Any]:
    """A function, for Python and for compiled code, that views an array's start as an assignable record."""

    def view(array: Floats) -> Any:
        return np.frombuffer(array, kind, 1)[0]

    overload(view, strict=False, inline="always")(
        lambda array: lambda array: carray(pointer(array.ctypes.data), 1, kind)[0]
    )
    return view
