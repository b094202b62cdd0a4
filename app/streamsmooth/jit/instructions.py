"""The processor's instructions that byte-level loops need and Numba does not offer.

Loops over bytes take pointers, not arrays: an array handed to an inlined function has its
reference count changed atomically, which costs more than reading a JSON field. Words are
little-endian, as on every platform that Numba supports.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types

Pointer: TypeAlias = Any
"""The address of an array's items. It is indexed like the array, with no bounds and no negative indices."""

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Numba's decorator, typed. Its function gets argument types, and gives a signature and a code generator."""

_WORD = ir.IntType(64)
_ZERO_IS_VALID = ir.IntType(1)(0)  # LLVM's flag that would leave the count undefined for a word of zeros


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """Point at the first item of a C-contiguous array, which the caller must keep alive."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """Read the eight bytes from `data[at]` as an int64."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]])
        return builder.load(builder.bitcast(address, _WORD.as_pointer()), align=1)

    return types.int64(data, types.int64), emit


@intrinsic
def store_word(_: Any, data: Any, at: Any, word: Any) -> Any:
    """Write an int64 to the eight bytes from `data[at]`."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]])
        builder.store(arguments[2], builder.bitcast(address, _WORD.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(data, types.int64, types.int64), emit


@intrinsic
def swap_bytes(_: Any, word: Any) -> Any:
    """Turn a big-endian word into a little-endian one."""
    return types.int64(types.int64), lambda _, builder, __, words: builder.bswap(words[0])


@intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    """Count a word's zero bits above its highest one. Zero has 64."""
    return types.int64(types.int64), lambda _, builder, __, words: builder.ctlz(words[0], _ZERO_IS_VALID)


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """Count a word's zero bits below its lowest one. Zero has 64."""
    return types.int64(types.int64), lambda _, builder, __, words: builder.cttz(words[0], _ZERO_IS_VALID)


@intrinsic
def high_product(_: Any, left: Any, right: Any) -> Any:
    """The upper word of the 128-bit product of two words, both taken as unsigned."""

    def emit(_: Any, builder: Any, __: Any, words: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in words))
        return builder.trunc(builder.lshr(product, wide(64)), _WORD)

    return types.int64(types.int64, types.int64), emit
