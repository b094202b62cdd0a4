"""A CSV file as batches of text cells, in order and in bounded memory."""

from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from streamsmooth.core.arrays import Integers
from streamsmooth.errors import InputError
from streamsmooth.records.csv_layout import Layout, find_layout
from streamsmooth.records.file_batch import BadRow, FileBatch, locate

MOST_ROW_BYTES = 2**20
_OPEN_QUOTE = "a quote opens a cell and is not closed, so the rows after it would be lost"


class _Ragged:
    """Numbers the rows, and keeps those with the wrong number of cells, which the parser leaves out."""

    def __init__(self, header_row: int) -> None:
        self.last_row = self._header_row = header_row
        self._waiting: deque[csv.InvalidRow] = deque()

    def note(self, row: csv.InvalidRow) -> str:
        self._waiting.append(row)
        return "skip"

    def number(self, count: int) -> tuple[Integers, list[tuple[BadRow, str]]]:
        """Number the next `count` whole rows, and hand over the ragged ones among and just after them."""
        first, gaps, broken = self.last_row + 1, [], []
        self.last_row += count
        while self._waiting and self._waiting[0].number + self._header_row <= self.last_row + 1:
            ragged = self._waiting.popleft()
            row, self.last_row = ragged.number + self._header_row, self.last_row + 1
            gaps.append(row - first)
            if "\n" in ragged.text and ragged.text.count('"') % 2:
                raise InputError(f"row {row:,}: {_OPEN_QUOTE}")
            if ragged.text.strip(" \t,;|\x1a"):
                text = f"must have the header's {ragged.expected_columns} cells, got {ragged.actual_columns}"
                broken.append((BadRow(row, "not-a-record", text), ragged.text))
        return np.delete(np.arange(first, self.last_row + 1), gaps), broken


def csv_batches(path: Path, fields: Mapping[str, bool], others: bool) -> Iterator[FileBatch]:
    """Read the fields' columns, and with `others` all the rest. An empty cell is null."""
    with pa.input_stream(path) as stream:
        layout = find_layout(stream.read(MOST_ROW_BYTES), fields)
    columns, last = locate(fields, layout.names, others), len(layout.names) - 1
    ragged, swallowing = _Ragged(layout.header_row), None
    try:
        for batch in _open(path, layout, {*columns.values(), last}, ragged):
            row, broken = ragged.number(len(batch))
            cells = {name: _text(batch[str(at)], row) for name, at in columns.items()}
            if layout.decimal_comma:
                cells |= {field: _with_points(cells[field], row) for field in fields if fields[field]}
            if len(batch):
                swallowing = row[-1] if _holds_rows(batch[str(last)][-1].as_py(), layout) else None
            yield FileBatch(cells, row, broken)
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            cause = f"a row is longer than {MOST_ROW_BYTES:,} bytes, or a quote is not closed"
            raise InputError(f"after row {ragged.last_row:,}: {cause}") from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise
    if swallowing:
        raise InputError(f"row {swallowing:,}: {_OPEN_QUOTE}")
    yield FileBatch(dict.fromkeys(columns, pa.array([], pa.string())), *ragged.number(0))


def _open(path: Path, layout: Layout, columns: set[int], ragged: _Ragged) -> csv.CSVStreamingReader:
    names = list(map(str, range(len(layout.names))))
    return csv.open_csv(
        pa.input_stream(path),
        # Only a single parsing thread knows the numbers of the rows.
        csv.ReadOptions(
            use_threads=False, block_size=MOST_ROW_BYTES, skip_rows=layout.header_line, column_names=names
        ),
        csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.note(row._replace(number=row.number - layout.header_line)),
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.binary()),
            include_columns=[names[at] for at in columns],
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def _text(cells: pa.Array, row: Integers) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        values = enumerate(cells.fill_null(b"").to_pylist())
        at = next(at for at, value in values if value.decode(errors="ignore").encode() != value)
        raise InputError(f"row {row[at]:,} is not UTF-8: save the file in that encoding") from None


def _with_points(cells: pa.Array, row: Integers) -> pa.Array:
    grouped = pc.match_substring_regex(cells, r"^\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$")
    if (at := pc.index(grouped, True).as_py()) >= 0:
        cause = "may have a decimal point or a thousands separator, as the file seems to use decimal commas"
        raise InputError(f"row {row[at]:,}: {cells[at].as_py()!r} {cause}")
    return pc.replace_substring_regex(cells, r"^(\s*[+-]?[0-9]*),([0-9]+(?:[eE][+-]?[0-9]+)?\s*)$", r"\1.\2")


def _holds_rows(cell: bytes | None, layout: Layout) -> bool:
    """The parser lets the file's end close a quote, which leaves whole rows in the very last cell."""
    lines = (cell or b"").rstrip(b"\r\n").splitlines()
    return len(lines) > 1 and lines[-1].count(layout.separator.encode()) == len(layout.names) - 1
