"""The compiled loops that pack a block's rows into bytes and back. `blocks` describes the format.

A `table` has a row of 64-bit cells for each column of a block. `columns` has their bases, then their widths.
"""

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import load_word, pointer, store_word
from streamsmooth.records.columns import Codes
from streamsmooth.records.routed.routing import Routes
from streamsmooth.records.wire.batches import Bytes


@compiled
def order_by_shard(stream: Codes, shard: Codes, ends: Integers, order: Integers) -> None:
    """List the rows shard by shard, each in order of arrival, and say where each shard's rows end."""
    shard_of = pointer(shard)
    next_place = pointer(ends)
    listed = pointer(order)
    for row in range(len(stream)):
        next_place[shard_of[stream[row]]] += 1
    total = 0
    for at in range(len(ends)):
        rows = next_place[at]
        next_place[at] = total
        total += rows
    for row in range(len(stream)):
        at = shard_of[stream[row]]
        listed[next_place[at]] = row
        next_place[at] += 1


@compiled
def pack_rows(
    table: Integers,
    columns: Integers,
    order: Integers,
    routes: Routes,
    codes: Codes,
    buffer: Bytes,
    most: int,
) -> tuple[int, int]:
    """Write as many of the rows in `order` as fit, and at least one; return their number and the bytes used.

    `codes` are all -1, before and after. Names gather in the second half of `buffer`, then follow the rows.
    """
    out = pointer(buffer)
    cells = pointer(table)
    text = pointer(routes.text)
    code = pointer(codes)
    starts = pointer(routes.starts)
    half = len(buffer) // 2
    width = 0
    for column in range(len(table)):
        width += columns[1, column]
    rows = names = name_bytes = 0
    while rows < len(order):
        stream = cells[order[rows]]
        size = starts[stream + 1] - starts[stream] if code[stream] < 0 else 0
        if rows and (rows + 1) * width + name_bytes + size > most:
            break
        if size:
            for at in range(0, size, 8):
                store_word(out, half + name_bytes + at, load_word(text, starts[stream] + at))
            code[stream] = names
            names += 1
            name_bytes += size
        at = rows * width
        store_word(out, at, code[stream])
        for column in range(1, len(table)):
            at += columns[1, column - 1]
            store_word(out, at, cells[column * table.shape[1] + order[rows]] - columns[0, column])
        rows += 1
    for at in range(0, name_bytes, 8):
        store_word(out, rows * width + at, load_word(out, half + at))
    for row in range(rows):
        code[cells[order[row]]] = -1
    return rows, rows * width + name_bytes


@compiled
def unpack_rows(payload: Bytes, at: int, columns: Integers, width: int, table: Integers) -> None:
    """Fill `table` with the whole 64 bits of each cell of the rows that start at `at`."""
    data = pointer(payload)
    for column in range(len(table)):
        base, size = columns[0, column], columns[1, column]
        mask = -1 if size == 8 else (1 << 8 * size) - 1
        for row in range(table.shape[1]):
            table[column, row] = base + (load_word(data, at + row * width) & mask)
        at += size
