"""Passing over JSON's strings, literals and spaces, in compiled code.

Each function returns the place after its token, or -1. None stops where the message ends: a zero byte
stops them all, and the caller refuses a message whose last token ran past its end.
"""

import numpy as np

from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.instructions import Pointer, load_word, trailing_zeros
from streamsmooth.records.spans import first_word

QUOTE, _BACKSLASH, _LOWER_U, _SPACE = b'"\\u '

RAW, ESCAPED, OTHERWISE = 1, 2, 3
"""How a string spells what is not plain ASCII: as UTF-8, as Python escapes it, or in any other way."""

# The lowest and the highest bit of each byte of a word, for testing eight bytes at once.
ONES = 0x0101010101010101
TOPS = 0x8080808080808080 - 2**64
_SPACES = sum(1 << byte for byte in b" \t\n\r")
_SHORT_ESCAPES = np.isin(np.arange(256), list(b'"\\/bfnrt'))
# By byte: a digit's value, 6 more for a capital, or -1.
_HEX = np.array(["0123456789abcdefABCDEF".find(chr(byte)) for byte in range(256)])
_LITERALS = (b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity")
_LITERAL_STARTS = np.array([int.from_bytes(word[:8], "little") for word in _LITERALS])
# The size and last byte of each literal, since -Infinity is one byte longer than a word.
_LITERAL_ENDS = np.array([(len(word), word[-1]) for word in _LITERALS])


@inlined
def _is_space(byte: int) -> bool:
    return byte <= _SPACE and (_SPACES >> byte) & 1 != 0


@inlined
def skip_space_within(text: Pointer, at: int, end: int) -> int:
    """Pass any white space before `end`. What follows a message in Kafka may look like more of it."""
    while at < end and _is_space(text[at]):
        at += 1
    return at


@inlined
def skip_space(text: Pointer, at: int) -> int:
    """Pass any white space."""
    while _is_space(text[at]):
        at += 1
    return at


@inlined
def skip_literal(text: Pointer, at: int) -> int:
    """Pass null, true or false, or NaN or an infinity as Python writes them."""
    for literal in range(len(_LITERAL_STARTS)):
        size: int = _LITERAL_ENDS[literal, 0]
        starts_alike = first_word(text, at, size) == _LITERAL_STARTS[literal]
        if starts_alike and text[at + size - 1] == _LITERAL_ENDS[literal, 1]:
            return at + size
    return -1


@inlined
def _skip_escape(text: Pointer, at: int) -> tuple[int, int]:
    """Pass the escape whose backslash is at `at`, and also say how it is spelt."""
    if text[at + 1] != _LOWER_U:
        return at + 2 if _SHORT_ESCAPES[text[at + 1]] else -1, OTHERWISE
    code = 0
    capitals = False
    for place in range(at + 2, at + 6):
        digit = _HEX[text[place]]
        if digit < 0:
            return -1, OTHERWISE
        code = 16 * code + digit
        capitals = capitals or digit > 15
    return at + 6, OTHERWISE if capitals or code < 0x80 else ESCAPED


@inlined
def _skip_character(text: Pointer, at: int) -> int:
    """Pass one character of two to four bytes, by table 3-7 of the Unicode standard."""
    lead = text[at]
    least = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    most = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    if not (0xC2 <= lead <= 0xF4 and least <= text[at + 1] <= most):
        return -1
    if lead < 0xE0:
        return at + 2
    if text[at + 2] & 0xC0 != 0x80:
        return -1
    return at + 3 if lead < 0xF0 else at + 4 if text[at + 3] & 0xC0 == 0x80 else -1


@inlined
def skip_string(text: Pointer, at: int) -> tuple[int, int]:
    """Pass the string whose opening quote is at `at`, and also say how it is spelt."""
    at += 1
    spelling = 0
    while at >= 0:
        # Eight bytes at a time: the lowest mark is on a quote, a backslash, or a byte outside 32 to 127.
        word = load_word(text, at)
        quotes = (word ^ QUOTE * ONES) - ONES
        backslashes = (word ^ _BACKSLASH * ONES) - ONES
        marks = (quotes | backslashes | (word - _SPACE * ONES) | word) & TOPS
        if marks == 0:
            at += 8
            continue
        at += trailing_zeros(marks) >> 3
        if text[at] == QUOTE:
            return at + 1, spelling
        if text[at] == _BACKSLASH:
            at, kind = _skip_escape(text, at)
        else:
            at = _skip_character(text, at)
            kind = RAW
        spelling |= kind
    return -1, spelling
