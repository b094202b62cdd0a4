"""Views of arrays that cost compiled code nothing, because they hold no reference to their memory.

Something else must keep that memory alive for as long as a view is used. An argument is safe to view, since
the caller holds it. An array that the function made itself is not: Numba frees it after its last mention.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, from_dtype, types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from streamsmooth.arrays import Floats
from streamsmooth.jit.instructions import intrinsic

_ITEM_BYTES = 8  # every view is of float64 or int64


def _view(context: Any, builder: Any, kind: Any, data: Any, shape: Any) -> Any:
    """The code for a C-contiguous array at `data` that has no owner."""
    view = context.make_array(kind)(context, builder)
    sizes = cgutils.unpack_tuple(builder, shape)
    strides = [cgutils.intp_t(_ITEM_BYTES)]
    for size in sizes[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    context.populate_array(view, data=data, shape=sizes, strides=strides, itemsize=_ITEM_BYTES, meminfo=None)
    return view._getvalue()


@intrinsic
def floats_at(_: Any, address: Any, shape: Any) -> Any:
    """The float64 array of this shape at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.inttoptr(arguments[0], context.get_value_type(types.CPointer(types.float64)))
        return _view(context, builder, signature.return_type, data, arguments[1])

    kind = types.Array(types.float64, len(shape), "C")
    return kind(types.int64, types.UniTuple(types.intp, len(shape))), generate


def _on_stack(_: Any, rows: Any, columns: Any, example: Any) -> Any:
    """A small array of the example's type, with nothing in it, that lasts as long as the calling function."""
    kind = types.Array(types.unliteral(example), 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(
            builder, context.get_data_type(kind.dtype), rows.literal_value * columns.literal_value
        )
        return _view(context, builder, kind, data, cgutils.pack_array(builder, arguments[:2]))

    return kind(rows, columns, example), generate


# The rows and columns must be constants, since the stack is laid out when the function is compiled.
on_stack = extending.intrinsic(prefer_literal=True)(_on_stack)


def part_of(array: Floats, start: int, shape: tuple[int, ...]) -> Floats:
    """A view of some of a flat array, for Python and for compiled code."""
    return array[start : start + math.prod(shape)].reshape(shape)


def _part_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The code for `part_of`, with the bounds check if that is on."""
    array, start, shape = arguments
    array_type, start_type, shape_type = signature.args
    whole = context.make_array(array_type)(context, builder, array)
    start = context.cast(builder, start, start_type, types.intp)
    shape = context.cast(builder, shape, shape_type, types.UniTuple(types.intp, len(shape_type)))
    if context.enable_boundscheck:
        size = functools.reduce(builder.mul, cgutils.unpack_tuple(builder, shape))
        starts = builder.add(builder.sub(whole.nitems, size), size.type(1))
        cgutils.do_boundscheck(context, builder, start, starts)
    return _view(context, builder, signature.return_type, builder.gep(whole.data, [start]), shape)


type_callable(part_of)(lambda _: lambda array, start, shape: types.Array(types.float64, len(shape), "C"))
lower_builtin(part_of, types.Array, types.Integer, types.BaseTuple)(_part_of)


def viewer(kind: np.dtype[np.void]) -> Callable[[Floats], Any]:
    """A function, for Python and for compiled code, that views an array's start as an assignable record."""

    def view(array: Floats) -> Any:
        return np.frombuffer(array, kind, 1)[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    type_callable(view)(lambda _: lambda array: from_dtype(kind))
    lower_builtin(view, types.Array)(generate)
    return view
