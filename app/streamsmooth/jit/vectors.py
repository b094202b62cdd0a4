"""A contiguous array as rows of lanes, for compiled code.

`rows[k]` reads or writes the k-th eight numbers, and `rows + k` is the rows from there on. As with arrays,
bounds are checked only under NUMBA_BOUNDSCHECK=1. Vectors keep their array alive.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.lanes import LANES, LANES_TYPE, VECTOR, as_lanes

Vectors: TypeAlias = Any


class _VectorsType(types.Type):  # type: ignore[misc]
    pass


_VECTORS = _VectorsType("Vectors")
_MEMBERS = [
    ("meminfo", types.MemInfoPointer(types.float64)),
    ("data", types.CPointer(types.float64)),
    ("numbers", types.intp),  # from `data` to the array's end; only the bounds check reads it
]
register_model(_VectorsType)(lambda dmm, kind: models.StructModel(dmm, kind, _MEMBERS))


def _made(context: Any, builder: Any, meminfo: Any, data: Any, numbers: Any) -> Any:
    rows = context.make_helper(builder, _VECTORS)
    rows.meminfo, rows.data, rows.numbers = meminfo, builder.bitcast(data, rows.data.type), numbers
    if context.enable_nrt:
        context.nrt.incref(builder, _VECTORS, rows._getvalue())
    return rows._getvalue()


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The code for the rows, the index into them, and the address of that row."""
    rows = context.make_helper(builder, _VECTORS, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return rows, index, builder.gep(builder.bitcast(rows.data, VECTOR.as_pointer()), [index])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, index, address = _locate(context, builder, signature, arguments)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.sdiv(rows.numbers, index.type(LANES)))
    return address


def _rows_of(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        viewed = context.make_array(array)(context, builder, arguments[0])
        return _made(context, builder, viewed.meminfo, viewed.data, viewed.nitems)

    return (_VECTORS(array), generate) if array.layout == "C" and array.dtype == types.float64 else None


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have the processor start to fetch the number at a flat index, which need not be in bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, word = context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [data.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.gep(data, [arguments[1]]), word(0), word(3), word(1)])

    return types.void(array, types.intp), generate


def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    lanes = as_lanes(context, builder, signature.args[2], arguments[2])
    builder.store(lanes, _address(context, builder, signature, arguments), align=8)


def _skip(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, index, address = _locate(context, builder, signature, arguments)
    remaining = builder.sub(rows.numbers, builder.mul(index, index.type(LANES)))
    return _made(context, builder, rows.meminfo, address, remaining)


type_callable(operator.getitem)(lambda _: lambda rows, k: LANES_TYPE if rows == _VECTORS else None)
type_callable(operator.setitem)(lambda _: lambda rows, k, lanes: types.void if rows == _VECTORS else None)
type_callable(operator.add)(lambda _: lambda rows, k: _VECTORS if rows == _VECTORS else None)
lower_builtin(operator.getitem, _VECTORS, types.Integer)(_get)
lower_builtin(operator.setitem, _VECTORS, types.Integer, types.Any)(_set)
lower_builtin(operator.add, _VECTORS, types.Integer)(_skip)
vectors_of, prefetch = intrinsic(_rows_of), intrinsic(_prefetch)


@inlined
def new_vectors(count: int) -> Vectors:
    """Vectors of zeros, each in one cache line."""
    spare = np.zeros((count + 1) * LANES)
    return vectors_of(spare[-np.int64(spare.ctypes.data >> 3) & (LANES - 1) :])
