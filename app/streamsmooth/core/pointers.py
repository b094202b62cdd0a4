"""Lets compiled code view the memory at an address, whose owner Python keeps alive."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


pointer = intrinsic(_pointer)
