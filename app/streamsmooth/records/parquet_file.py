"""A Parquet file as batches of cells of the kinds that JSON has, in order and in bounded memory."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from streamsmooth.records.file_batch import FileBatch, locate
from streamsmooth.records.file_content import Content

_BATCH_ROWS = 65_536
_BUFFER_BYTES = 2**20


def parquet_batches(content: Content, fields: Mapping[str, bool], others: bool) -> Iterator[FileBatch]:
    """Read the fields' columns, and with `others` all the rest. Field b of a struct a is named a.b."""
    with (
        content.seekable() as source,
        parquet.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        empty = file.schema_arrow.empty_table()
        leaves = [
            (root, leaf)
            for at, root in enumerate(empty.column_names)
            for leaf in _flat(empty.select([at])).column_names
        ]
        columns = locate(fields, [leaf for _, leaf in leaves], others)
        roots, first = list(dict.fromkeys(leaves[at][0] for at in columns.values())), 1
        for batch in file.iter_batches(_BATCH_ROWS, columns=roots, use_threads=False):
            table = _flat(pa.table(batch))
            arrays = dict(zip(table.column_names, table.columns, strict=True))
            cells = {name: _plain(arrays[leaves[at][1]].combine_chunks()) for name, at in columns.items()}
            yield FileBatch(cells, np.arange(first, first + len(batch)), [])
            first += len(batch)
            content.progress((first - 1) / file.metadata.num_rows)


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
    if types.is_integer(cells.type) or types.is_boolean(cells.type):
        return cells
    if types.is_nested(cells.type):
        return _plain_inside(cells)
    if not isinstance(cells.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return cells.cast(pa.string())
    return pa.array(map(_spelt, cells.to_pylist()), pa.string())


def _plain_inside(cells: pa.Array) -> pa.Array:
    """A map becomes a list of keys and values."""
    if types.is_struct(cells.type):
        parts = list(map(_plain, cells.flatten()))
        return pa.StructArray.from_arrays(parts, cells.type.names, mask=cells.is_null())
    if types.is_map(cells.type):
        cells = cells.cast(pa.list_(pa.struct([cells.type.key_field, cells.type.item_field])))
    ends = np.cumsum(pc.list_value_length(cells).fill_null(0).to_numpy())
    return pa.LargeListArray.from_arrays(np.r_[0, ends], _plain(cells.flatten()), mask=cells.is_null())


def _spelt(value: object) -> str | None:
    """Bytes that are no text are written in hexadecimal.

    >>> _spelt(b"T01"), _spelt(b"\\xff\\x01")
    ('T01', '0xff01')
    """
    if not isinstance(value, bytes):
        return None if value is None else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"0x{value.hex()}"
