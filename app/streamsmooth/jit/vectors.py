"""A contiguous array as a sequence of vectors, each of eight lanes, for compiled code.

`vectors[k]` reads or writes the k-th eight numbers, and `vectors + k` is the vectors from there on. As with
arrays, bounds are checked only under NUMBA_BOUNDSCHECK=1. Vectors keep their array alive.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.instructions import intrinsic
from streamsmooth.jit.lanes import LANES, LANES_TYPE, VECTOR, as_lanes

Vectors: TypeAlias = Any

# An array promises only that each number is aligned, not each vector.
_NUMBER_BYTES = 8
# LLVM's arguments for a prefetch: to read and not to write, into every level of cache, data and not code.
_PREFETCH_HINTS = (0, 3, 1)


class _VectorsType(types.Type):  # type: ignore[misc]
    """Numba's type for a sequence of vectors."""


_VECTORS = _VectorsType("Vectors")
_MEMBERS = [
    ("meminfo", types.MemInfoPointer(types.float64)),  # the array's reference count
    ("data", types.CPointer(types.float64)),
    ("numbers", types.intp),  # from `data` to the array's end; only the bounds check reads it
]
register_model(_VectorsType)(lambda dmm, kind: models.StructModel(dmm, kind, _MEMBERS))


def _referring(context: Any, builder: Any, meminfo: Any, data: Any, numbers: Any) -> Any:
    """The code for vectors that start at `data`, with a reference of their own to the array."""
    vectors = context.make_helper(builder, _VECTORS)
    vectors.meminfo = meminfo
    vectors.data = builder.bitcast(data, vectors.data.type)
    vectors.numbers = numbers
    if context.enable_nrt:
        context.nrt.incref(builder, _VECTORS, vectors._getvalue())
    return vectors._getvalue()


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The code for the vectors, the index into them, and the address of that vector."""
    vectors = context.make_helper(builder, _VECTORS, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return vectors, index, builder.gep(builder.bitcast(vectors.data, VECTOR.as_pointer()), [index])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The code for the address of `vectors[k]`, with the bounds check if that is on."""
    vectors, index, address = _locate(context, builder, signature, arguments)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.sdiv(vectors.numbers, index.type(LANES)))
    return address


@intrinsic
def vectors_of(_: Any, array: Any) -> Any:
    """View a C-contiguous float64 array, of any shape, as vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        viewed = context.make_array(array)(context, builder, arguments[0])
        return _referring(context, builder, viewed.meminfo, viewed.data, viewed.nitems)

    return (_VECTORS(array), generate) if array.layout == "C" and array.dtype == types.float64 else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have the processor start to fetch the number at a flat index, which need not be in bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in _PREFETCH_HINTS]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *hints)])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [address, *hints])

    return types.void(array, types.intp), generate


def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The code for `vectors[k]`."""
    return builder.load(_address(context, builder, signature, arguments), align=_NUMBER_BYTES)


def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """The code for `vectors[k] = lanes`."""
    lanes = as_lanes(context, builder, signature.args[2], arguments[2])
    builder.store(lanes, _address(context, builder, signature, arguments), align=_NUMBER_BYTES)


def _skip(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The code for `vectors + k`."""
    vectors, index, address = _locate(context, builder, signature, arguments)
    remaining = builder.sub(vectors.numbers, builder.mul(index, index.type(LANES)))
    return _referring(context, builder, vectors.meminfo, address, remaining)


type_callable(operator.getitem)(lambda _: lambda target, k: LANES_TYPE if target == _VECTORS else None)
type_callable(operator.setitem)(lambda _: lambda target, k, lanes: types.void if target == _VECTORS else None)
type_callable(operator.add)(lambda _: lambda target, k: _VECTORS if target == _VECTORS else None)
lower_builtin(operator.getitem, _VECTORS, types.Integer)(_get)
lower_builtin(operator.setitem, _VECTORS, types.Integer, types.Any)(_set)
lower_builtin(operator.add, _VECTORS, types.Integer)(_skip)


@inlined
def new_vectors(count: int) -> Vectors:
    """Vectors of zeros, each in one cache line."""
    spare = np.zeros((count + 1) * LANES)
    to_next_line = -(np.int64(spare.ctypes.data) // _NUMBER_BYTES) & (LANES - 1)
    return vectors_of(spare[to_next_line:])
