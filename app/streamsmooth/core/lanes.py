"""Eight float64 values that compiled code treats as one, so that eight targets are updated at once.

An observation reaches a few dozen targets, which is too short a loop for the compiler to vectorise
by itself. LLVM lowers these operations to whatever the processor has, with the same results on each.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index of a contiguous array."""
    return _LANES(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


def _store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _LANES), generate


def _spread(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))

    return _LANES(types.float64), generate


def _if_at_most(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left <= right else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


def _exponential(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.exp.v8f64"), arguments)

    return _LANES(_LANES), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(
        lambda _, builder, __, both: getattr(builder, instruction)(*both)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
if_at_most = intrinsic(_if_at_most)
exponential = intrinsic(_exponential)
