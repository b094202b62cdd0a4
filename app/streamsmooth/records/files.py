"""A file's rows, as observations for `fit` and as JSON records for `send`.

Both take the same cells, and cells mean what they would in a JSON record. So a file sent to the
workers gives the observations that `fit` takes from it.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from streamsmooth.engine.observations import Observations
from streamsmooth.errors import InputError
from streamsmooth.records.columns import NUMBER, Column, wanted_fields
from streamsmooth.records.csv_file import csv_batches
from streamsmooth.records.file_batch import BadRow, FileBatch
from streamsmooth.records.naming import name_streams
from streamsmooth.records.parquet_file import parquet_batches
from streamsmooth.records.readings import NUMBER_PATTERN
from streamsmooth.records.selection import Selector
from streamsmooth.settings.estimator import Estimator

_JSON_NUMBER = r"^-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?$"


class FileRows(NamedTuple):
    """What an estimator takes from consecutive rows of a file."""

    observations: Observations
    skipped: dict[str, int]
    bad: list[BadRow]


def read_file(path: Path, estimator: Estimator) -> Iterator[FileRows]:
    """Account for every row: it is an observation, or skipped, or bad."""
    fields = wanted_fields([estimator])
    for batch in _batches(path, fields, others=False):
        selector = Selector(
            {field: _column(batch.cells[field], fields[field]) for field in fields}, np.empty(0)
        )
        observations, _, skipped, rows = selector.select(estimator)
        bad = [BadRow(batch.row.item(row), *selector.explain(estimator, row)) for row in rows.tolist()]
        yield FileRows(observations, skipped, sorted(bad + [row for row, _ in batch.broken]))


def json_rows(path: Path, estimators: Sequence[Estimator]) -> Iterator[list[tuple[bytes | None, bytes]]]:
    """Every row as a key and a JSON record with all its columns.

    The key is the row's stream, for the estimator that has the fewest fields in its streams' names.
    A row that cannot be cut into cells goes as a JSON string, and so ends as a dead letter.
    """
    fields = wanted_fields(estimators)
    keyed_by = min((estimator.stream for estimator in estimators if estimator.stream), key=len, default=())
    for batch in _batches(Path(path), fields, others=True):
        names = list(batch.cells)
        columns = [_json_values(batch.cells[name], fields.get(name, True)) for name in names]
        records = [
            orjson.dumps(dict(zip(names, row, strict=True)), default=str)
            for row in zip(*columns, strict=True)
        ]
        rows = list(zip(_keys(batch, keyed_by), records, strict=True))
        if rows := rows + [(None, orjson.dumps(content)) for _, content in batch.broken]:
            yield rows


def _batches(path: Path, fields: Mapping[str, bool], others: bool) -> Iterator[FileBatch]:
    try:
        if path.exists() and not path.is_file():
            raise InputError("must be a file, not a folder or a pipe")
        with path.open("rb") as file:
            read = parquet_batches if file.read(4) == b"PAR1" else csv_batches
        yield from read(path, fields, others)
    except (InputError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _column(cells: pa.Array, reading: bool) -> Column:
    if pa.types.is_nested(cells.type):
        return Column(np.full(len(cells), np.nan), np.arange(len(cells), dtype=np.int32), cells.to_pylist())
    if not reading or pa.types.is_boolean(cells.type):
        return Column(np.full(len(cells), np.nan), *_encoded(cells))
    numbers = _numbers(cells)
    codes, values = np.full(len(cells), NUMBER, np.int32), list[Any]()
    if numbers.null_count:
        others = numbers.is_null()
        codes[others.to_numpy(zero_copy_only=False)], values = _encoded(cells.filter(others))
    return Column(numbers.to_numpy(zero_copy_only=False), codes, values)


def _encoded(cells: pa.Array) -> tuple[Any, list[Any]]:
    encoded = cells.dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy(zero_copy_only=False, writable=True), encoded.dictionary.to_pylist()


def _numbers(cells: pa.Array) -> pa.Array:
    """Null wherever a cell is not plainly a number."""
    try:
        return cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim(cells, " \t")
        plain = pc.match_substring_regex(cells, f"^{NUMBER_PATTERN}$")
        return pc.if_else(plain, cells, None).cast(pa.float64())


def _json_values(cells: pa.Array, unquote: bool) -> list[Any]:
    """Text that spells a number goes as that number, digit for digit, unless it names a stream."""
    values: list[Any] = cells.to_pylist()
    if not (unquote and pa.types.is_string(cells.type)):
        return values
    numeric = pc.match_substring_regex(cells, _JSON_NUMBER).to_pylist()
    return [orjson.Fragment(value) if bare else value for value, bare in zip(values, numeric, strict=True)]


def _keys(batch: FileBatch, stream: tuple[str, ...]) -> list[bytes | None]:
    """Rows of a single stream share a key too, since only one partition keeps their order."""
    naming = name_streams([_column(batch.cells[field], False) for field in stream], len(batch.row))
    keys = [*map(str.encode, naming.names), None]
    codes = naming.stream if naming.verdicts is None else np.where(naming.verdicts, -1, naming.stream)
    return [keys[code] for code in codes.tolist()]
