"""Where a CSV file's table starts and how it is written, found from the fields that are wanted."""

import csv
import io
import re
from collections.abc import Mapping
from itertools import islice
from statistics import mode
from typing import NamedTuple

from streamsmooth.errors import InputError
from streamsmooth.records.file_batch import matching

MOST_TITLE_ROWS = 100
_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 2000
_COMMA_NUMBER = re.compile(r"\s*[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?\s*")
_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2},[0-9]{3}\s*")


class Layout(NamedTuple):
    """How one file is written."""

    separator: str
    header_row: int
    header_line: int
    """The line on which the header ends; a quoted cell may span several."""
    names: list[str]
    decimal_comma: bool


def find_layout(start: bytes, fields: Mapping[str, bool]) -> Layout:
    """Take as the header the first row that, with some separator, names the most fields."""
    text = start.decode("utf-8-sig", errors="replace")
    if "\0" in text[:1000]:
        raise InputError("must be Parquet, or CSV in UTF-8, but has zero bytes as UTF-16 and workbooks do")
    if not text.strip():
        raise InputError("the file is empty")
    candidates = [
        (sum(bool(matching(field, names)) for field in fields), separator, row, line, names)
        for separator in _SEPARATORS
        for row, (line, names) in enumerate(_rows(text, separator, MOST_TITLE_ROWS + 1), 1)
    ]
    if not candidates:
        raise InputError(f"must start with a row of column names, got {text[:40]!r}")
    found, separator, row, line, names = max(
        candidates, key=lambda one: (one[0], 0 if one[0] else sum(map(bool, one[4])), -one[2], len(one[4]))
    )
    if found < len(fields) and not all(map(str.isascii, fields)) and "\ufffd" in "".join(names):
        raise InputError(f"row {row} is not UTF-8: save the file in that encoding")
    columns = [at for field, reading in fields.items() if reading for at in matching(field, names)]
    sample = [cells for _, cells in _rows(text, separator, _SAMPLE_ROWS)[row:] if cells]
    names = _as_wide_as(names, sample)
    readings = [cells[at] for cells in sample if len(cells) == len(names) for at in columns]
    return Layout(separator, row, line, names, _has_decimal_comma(readings, separator))


def _rows(text: str, separator: str, most: int) -> list[tuple[int, list[str]]]:
    reader, rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator), []
    try:
        for cells in islice(reader, most):
            rows.append((reader.line_num, cells))
    except csv.Error:
        pass  # A cell too long for Python ends the sample; the reader proper has its own say.
    return rows


def _as_wide_as(names: list[str], sample: list[list[str]]) -> list[str]:
    """Some programs end the header with a spare separator and not the rows, or the other way round."""
    width = mode(map(len, sample)) if sample else len(names)
    spare = [
        *names[width:],
        *(cell for cells in sample if len(cells) == width for cell in cells[len(names) :]),
    ]
    return names if any(spare) else (names + [""] * width)[:width]


def _has_decimal_comma(cells: list[str], separator: str) -> bool:
    """1,500 alone could be either, and counts only beside semicolons, which exist for its sake."""
    commas = [cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)]
    points = sum("." in cell for cell in cells)
    if separator == ";":
        return len(commas) >= points
    return len(commas) > points and not all(map(_THOUSANDS.fullmatch, commas))
