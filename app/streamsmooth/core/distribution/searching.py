"""Searches a short column of the sketch, such as its cuts or a slice's residuals, in one comparison."""

from typing import Any

from llvmlite import ir
from numba import types

from streamsmooth.jit.instructions import intrinsic


@intrinsic
def count_less(_: Any, column: Any, number: Any) -> Any:
    """How many entries of a record's array are less than a number of their type.

    The compiler would unroll a loop of so few steps, and then compare the entries one by one.
    """
    size = column.shape[0]

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(number), size)
        data = context.make_array(column)(context, builder, arguments[0]).data
        entries = builder.load(builder.bitcast(data, vector.as_pointer()), align=number.bitwidth // 8)
        first = builder.insert_element(vector(ir.Undefined), arguments[1], ir.IntType(32)(0))
        everywhere = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), size)([0] * size))
        less = builder.bitcast(builder.fcmp_ordered("<", entries, everywhere), ir.IntType(size))
        return builder.ctpop(builder.zext(less, ir.IntType(64)))

    return (types.int64(column, number), emit) if column.dtype == number and size <= 64 else None
