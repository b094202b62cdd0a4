"""Observations on their way to a shard: the format of the routed topic.

Inside its envelope a piece has, all little-endian:

    head      rows (u32), bytes of names (u32), readings (u16), has time (u8)
    rows      stream, offset, index, each reading, time
    names     UTF-8, each followed by 0xFF
    columns   each column's base, then each one's width (i64)

A cell is the 64 bits of its value less its column's base, in as many bytes as the column needs.
That nearly halves what the broker stores and both sides checksum. With the columns last, a whole
word can be read at any cell.
"""

import struct
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Floats, Integers
from streamsmooth.engine.observations import Observations
from streamsmooth.engine.storage.envelope import ENVELOPE_BYTES, Format
from streamsmooth.errors import StateError
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import load_word, pointer, store_word
from streamsmooth.records.columns import Codes
from streamsmooth.records.routed.routing import NAME_END, Routes, route
from streamsmooth.records.wire.batches import Bytes

FORMAT = Format(version=1)
_HEAD = struct.Struct("<IIH?")
_STREAM, _OFFSET, _INDEX, _READINGS = range(4)
_PLACE = "a block of the routed topic"


class Block(NamedTuple):
    """Rows of one source partition, in the order of their (offset, index)."""

    names: list[str]
    stream: Codes
    offset: Integers
    index: Codes  # type: ignore[assignment]
    readings: list[Floats]
    time: Floats

    def repeats(self, mark: tuple[int, int]) -> int:
        """How many rows are at or below an (offset, index)."""
        offset, index = self.offset, self.index
        if offset.item(0) > mark[0]:
            return 0
        return int(np.count_nonzero((offset < mark[0]) | ((offset == mark[0]) & (index <= mark[1]))))

    def observations(self, first: int, readings: list[int], axes: int) -> Observations:
        """The rows from `first` on, with some of the readings as x and any that follows them as y."""
        columns = [self.readings[reading][first:] for reading in readings]
        x = columns[0][:, None] if axes == 1 else np.column_stack(columns[:axes])
        y = columns[axes] if len(columns) > axes else np.empty(0)
        return Observations(self.names, self.stream[first:], x, y, self.time[first:])


@compiled
def _group(stream: Codes, shard: Codes, ends: Integers, order: Integers) -> None:
    """List the rows shard by shard, each in order of arrival, and say where each shard's rows end."""
    shard_of, next_place, listed = pointer(shard), pointer(ends), pointer(order)
    for row in range(len(stream)):
        next_place[shard_of[stream[row]]] += 1
    total = 0
    for at in range(len(ends)):
        next_place[at], total = total, total + next_place[at]
    for row in range(len(stream)):
        at = shard_of[stream[row]]
        listed[next_place[at]] = row
        next_place[at] += 1


@compiled
def _fill(
    table: Integers, columns: Integers, order: Integers, routes: Routes, codes: Codes, room: Bytes, most: int
) -> tuple[int, int]:
    """Write as many of the rows in `order` as fit, and at least one; return their number and the bytes used.

    `codes` are all -1, before and after. Names gather in the second half of `room`, then follow the rows.
    """
    out, cells, text, code = pointer(room), pointer(table), pointer(routes.text), pointer(codes)
    starts, width, half = pointer(routes.starts), 0, len(room) // 2
    for column in range(len(table)):
        width += columns[1, column]
    rows, names, name_bytes = 0, 0, 0
    while rows < len(order):
        stream = cells[order[rows]]
        size = starts[stream + 1] - starts[stream] if code[stream] < 0 else 0
        if rows and (rows + 1) * width + name_bytes + size > most:
            break
        if size:
            for at in range(0, size, 8):
                store_word(out, half + name_bytes + at, load_word(text, starts[stream] + at))
            code[stream], names, name_bytes = names, names + 1, name_bytes + size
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
def _expand(payload: Bytes, at: int, columns: Integers, width: int, table: Integers) -> None:
    data = pointer(payload)
    for column in range(len(table)):
        base, size = columns[0, column], columns[1, column]
        mask = -1 if size == 8 else (1 << 8 * size) - 1
        for row in range(table.shape[1]):
            table[column, row] = base + (load_word(data, at + row * width) & mask)
        at += size


def split(block: Block, shards: int, most_bytes: int) -> dict[int, list[bytes]]:
    """Seal each shard's rows, in order, into pieces of at most `most_bytes` or else of one row."""
    names, stream, offset, index, readings, time = block
    if not len(stream):
        return {}
    floats = [column.view(np.int64) for column in (*readings, time) if len(column)]
    table = np.array([stream, offset, index, *floats], np.int64)
    bases, tops = [0, *table[1:].min(axis=1).tolist()], [len(names), *table[1:].max(axis=1).tolist()]
    widths = [((top - base).bit_length() + 7) // 8 for base, top in zip(bases, tops, strict=True)]
    columns = np.array([bases, widths], np.int64)
    routes, ends, order = route(names, shards), np.zeros(shards, np.int64), np.empty(len(stream), np.int64)
    _group(stream, routes.shard, ends, order)
    most = most_bytes - ENVELOPE_BYTES - _HEAD.size - columns.nbytes
    room = np.empty(2 * (len(stream) * sum(widths) + len(routes.text) + 8), np.uint8)
    codes, first = np.full(len(names), -1, np.int32), 0
    pieces: dict[int, list[bytes]] = {}
    for shard, end in enumerate(ends.tolist()):
        while first < end:
            rows, size = _fill(table, columns, order[first:end], routes, codes, room, most)
            head = _HEAD.pack(rows, size - rows * sum(widths), len(readings), len(time))
            pieces.setdefault(shard, []).append(FORMAT.seal(b"".join([head, room.data[:size], columns.data])))
            first += rows
    return pieces


def read(piece: bytes) -> Block:
    """Open a piece."""
    names, table, readings = _open(FORMAT.unseal(piece, _PLACE))
    stream, index, floats = (
        table[_STREAM].astype(np.int32),
        table[_INDEX].astype(np.int32),
        table[_READINGS:].view(np.float64),
    )
    time = floats[-1] if len(floats) > readings else np.empty(0)
    return Block(names, stream, table[_OFFSET], index, [*floats[:readings]], time)


def _open(payload: memoryview) -> tuple[list[str], Integers, int]:
    """Check every size, since compiled code will trust them."""
    try:
        rows, name_bytes, readings, has_time = _HEAD.unpack_from(payload)
        count = _READINGS + readings + has_time
        names_end = len(payload) - 16 * count
        columns = np.frombuffer(payload, np.int64, 2 * count, names_end).reshape(2, count).copy()
    except (struct.error, ValueError):
        raise StateError(f"{_PLACE} is damaged: it is too short") from None
    widths = columns[1].tolist()
    sound = rows > 0 and widths[_STREAM] > 0 and min(widths) >= 0 and max(widths) <= 8
    if not sound or _HEAD.size + rows * sum(widths) + name_bytes != names_end:
        raise StateError(f"{_PLACE} is damaged: its sizes do not add up")
    text = str(payload[names_end - name_bytes : names_end], errors="surrogateescape")
    names = text.split(chr(0xDC00 + NAME_END))[:-1]
    table = np.empty((count, rows), np.int64)
    _expand(np.frombuffer(payload, np.uint8), _HEAD.size, columns, sum(widths), table)
    if table[_STREAM].view(np.uint64).max() >= len(names):
        raise StateError(f"{_PLACE} is damaged: a row has no name")
    return names, table, readings


def compile_blocks() -> None:
    """Compile, or load, all that `split` and `read` need."""
    zero = np.zeros(1, np.int32)
    read(
        split(Block(["stream"], zero, np.zeros(1, np.int64), zero, [np.zeros(1)], np.empty(0)), 1, 1000)[0][0]
    )
