"""CRC-32C, the checksum of Kafka's record batches, for compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.instructions import Pointer, intrinsic, load_word

# Castagnoli's polynomial, with its bits reversed.
_POLYNOMIAL = 0x82F63B78
# The instruction takes three cycles and can start on each, so three stripes of so many bytes go side by side.
_STRIPE = 512


def _remainders(count: int) -> Integers:
    """Row k holds the remainder of each byte when k zero bytes follow it."""
    first = np.arange(256)
    for _ in range(8):
        first = (first >> 1) ^ (first & 1) * _POLYNOMIAL
    rows = [first]
    while len(rows) < count:
        rows.append((rows[-1] >> 8) ^ first[rows[-1] & 0xFF])
    return np.array(rows)


_REMAINDERS = _remainders(8)
_BEFORE_STRIPE = _remainders(_STRIPE)[-4:].copy()


def _absorb_by_table(crc: int, word: int) -> int:
    mixed = word ^ crc
    crc = 0
    for byte in range(8):
        crc ^= _REMAINDERS[7 - byte, (mixed >> 8 * byte) & 0xFF]
    return crc


@intrinsic
def _absorb(_: Any, crc: Any, word: Any) -> Any:
    """Take in eight bytes, with the processor's own instruction where it has one."""

    def emit(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        if "+sse4.2" not in context.codegen().magic_tuple()[2]:
            return context.compile_internal(builder, _absorb_by_table, signature, words)
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse42.crc32.64.64")
        return builder.call(instruction, words)

    return types.int64(types.int64, types.int64), emit


@inlined
def _past_stripe(crc: int) -> int:
    """What a remainder becomes when a stripe of zero bytes follows it."""
    moved = 0
    for byte in range(4):
        moved ^= _BEFORE_STRIPE[3 - byte, (crc >> 8 * byte) & 0xFF]
    return moved


@inlined
def crc32c(data: Pointer, at: int, end: int) -> int:
    """The checksum of `data[at:end]`. Eight bytes from `end` must be readable."""
    crc = 0xFFFFFFFF
    while at + 3 * _STRIPE <= end:
        second = third = 0
        for word in range(at, at + _STRIPE, 8):
            crc = _absorb(crc, load_word(data, word))
            second = _absorb(second, load_word(data, word + _STRIPE))
            third = _absorb(third, load_word(data, word + 2 * _STRIPE))
        crc = _past_stripe(_past_stripe(crc) ^ second) ^ third
        at += 3 * _STRIPE
    while at + 8 <= end:
        crc = _absorb(crc, load_word(data, at))
        at += 8
    if at < end:
        # Leading zero bytes leave a zero remainder alone, so the last few bytes go in as one word.
        bits = 8 * (end - at)
        crc = _absorb(0, (load_word(data, at) ^ crc) << (64 - bits)) ^ (crc >> bits)
    return crc ^ 0xFFFFFFFF
