"""A Parquet file as batches of cells of the kinds that JSON has, in order and in bounded memory."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from streamsmooth.records.file_batch import FileBatch, locate

_BATCH_ROWS = 65_536
_BUFFER_BYTES = 2**20


def parquet_batches(path: Path, fields: Mapping[str, bool], others: bool) -> Iterator[FileBatch]:
    """Read the fields' columns, and with `others` all the rest. Field b of a struct a is named a.b."""
    with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        empty = file.schema_arrow.empty_table()
        leaves = [
            (root, leaf)
            for at, root in enumerate(empty.column_names)
            for leaf in _flat(empty.select([at])).column_names
        ]
        columns = locate(fields, [leaf for _, leaf in leaves], others)
        roots, first = list(dict.fromkeys(leaves[at][0] for at in columns.values())), 1
        for batch in file.iter_batches(_BATCH_ROWS, columns=roots):
            table = _flat(pa.table(batch))
            arrays = dict(zip(table.column_names, table.columns, strict=True))
            cells = {name: _plain(arrays[leaves[at][1]].combine_chunks()) for name, at in columns.items()}
            yield FileBatch(cells, np.arange(first, first + len(batch)), [])
            first += len(batch)


def _flat(table: pa.Table) -> pa.Table:
    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _plain(cells: pa.Array) -> pa.Array:
    """Dates, times and decimals become text. A decimal is thereby rounded as its digits are in JSON."""
    if types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if types.is_floating(cells.type):
        return cells.cast(pa.float64())
    if types.is_integer(cells.type) or types.is_boolean(cells.type) or types.is_nested(cells.type):
        return cells
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([None if value is None else str(value) for value in cells.to_pylist()], pa.string())
