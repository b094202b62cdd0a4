"""JSON's strings, words and spaces. Each function returns the place after its token, or -1.

They do not stop where the message ends. A zero byte stops them all, and the caller refuses a
message whose last token ran past its end.
"""

import numpy as np

from streamsmooth.jit.decorators import inlined
from streamsmooth.jit.instructions import Pointer, load_word, trailing_zeros

QUOTE, _BACKSLASH, _LOWER_U, _SPACE = b'"\\u '

RAW, ESCAPED, OTHERWISE = 1, 2, 3
"""How a string spells what is not plain ASCII: as UTF-8, as Python escapes it, or in any other way."""

ONES = 0x0101010101010101
TOPS = 0x8080808080808080 - 2**64
_SPACES = sum(1 << byte for byte in b" \t\n\r")
_SHORT_ESCAPES = np.isin(np.arange(256), list(b'"\\/bfnrt'))
_HEX = np.array(["0123456789abcdefABCDEF".find(chr(byte)) for byte in range(256)])
_WORDS = (b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity")
_WORD_HEADS = np.array([int.from_bytes(word[:8], "little") for word in _WORDS])
_WORD_ENDS = np.array([(len(word), word[-1]) for word in _WORDS])


@inlined
def head(text: Pointer, at: int, size: int) -> int:
    """The first eight of `size` bytes as a word, filled up with zeros."""
    word: int = load_word(text, at)
    return word if size >= 8 else word & ((1 << 8 * size) - 1)


@inlined
def same(left: Pointer, left_at: int, right: Pointer, right_at: int, size: int) -> bool:
    """Whether two runs of `size` bytes agree. Nothing is read past the word in which they first differ."""
    while size > 8:
        if load_word(left, left_at) != load_word(right, right_at):
            return False
        left_at, right_at, size = left_at + 8, right_at + 8, size - 8
    return head(left, left_at, size) == head(right, right_at, size)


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
def skip_word(text: Pointer, at: int) -> int:
    """Pass null, true or false, or NaN or an infinity as Python writes them."""
    for word in range(len(_WORD_HEADS)):
        size: int = _WORD_ENDS[word, 0]
        if head(text, at, size) == _WORD_HEADS[word] and text[at + size - 1] == _WORD_ENDS[word, 1]:
            return at + size
    return -1


@inlined
def _skip_escape(text: Pointer, at: int) -> tuple[int, int]:
    if text[at + 1] != _LOWER_U:
        return at + 2 if _SHORT_ESCAPES[text[at + 1]] else -1, OTHERWISE
    code, capitals = 0, False
    for place in range(at + 2, at + 6):
        digit = _HEX[text[place]]
        if digit < 0:
            return -1, OTHERWISE
        code, capitals = 16 * code + digit, capitals or digit > 15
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
    at, spelling = at + 1, 0
    while at >= 0:
        # Eight bytes at a time: the lowest mark is on a quote, a backslash, or a byte outside 32 to 127.
        word = load_word(text, at)
        quotes, backslashes = (word ^ QUOTE * ONES) - ONES, (word ^ _BACKSLASH * ONES) - ONES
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
            at, kind = _skip_character(text, at), RAW
        spelling |= kind
    return -1, spelling
