"""A JSON Lines file as batches of messages, which the workers' own decoder then reads."""

import re
from collections.abc import Iterator
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.errors import InputError
from streamsmooth.records.files.content import Content, end_of_lines
from streamsmooth.records.limits import MOST_MESSAGE_BYTES

# The start of indented JSON, or of an array with a record on each line.
_SPREAD_OUT = re.compile(rb'\s*(?:\[\s*)?\{\s*?[\r\n]\s*"|\s*\[\s*?[\r\n]\s*\{|\s*\[\s*\{.*\},\s*?[\r\n]')


class Lines(NamedTuple):
    """Consecutive lines, less the blank ones."""

    values: list[bytes]
    row: Integers
    """Each one's number in the file, from 1."""
    blank: int


def line_batches(content: Content) -> Iterator[Lines]:
    """Cut the file into lines, in bounded memory."""
    if _SPREAD_OUT.match(content.start):
        raise InputError(
            "must have one JSON record on each line, but is JSON spread over several: "
            "jq -c '.[]' rewrites an array, and jq -c . a series of records"
        )
    rest = b""
    last_row = 0
    for chunk in chain(content.chunks(), [b""]):
        data = rest + chunk
        end = end_of_lines(data, 0, len(data)) if chunk else len(data)
        lines = data[:end].splitlines()
        rest = data[end:]
        row = np.arange(last_row + 1, last_row + 1 + len(lines))
        last_row += len(lines)
        if all(map(bytes.strip, lines)):
            yield Lines(lines, row, 0)
        else:
            filled = [bool(line.strip()) for line in lines]
            yield Lines(list(compress(lines, filled)), row[filled], filled.count(False))
        if len(rest) > MOST_MESSAGE_BYTES:
            raise InputError(f"row {last_row + 1:,}: a line must be at most {MOST_MESSAGE_BYTES:,} bytes")
