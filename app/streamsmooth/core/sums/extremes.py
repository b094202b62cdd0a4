"""The least and the greatest y of a regression, and how often each has come.

They show a y that has two values, or a heap at one end, where a variance of 0 would mean little. A stream
keeps two records of them. With forgetting the newer replaces the older from time to time, so that a stray
value leaves no trace.
"""

from streamsmooth.arrays import Floats
from streamsmooth.core.state.header import Header
from streamsmooth.jit.decorators import borrowing, portable

LEAST, MOST, AT_LEAST, AT_MOST, TOTAL, ROWS = range(6)
"""The entries of a record. Like the sums, it measures y from the header's `y_centre`."""
NEWER, OLDER = range(2)
FEWEST_REPEATS = 20
"""Fewer observations than this may share their values by chance."""
_MEMORIES = 7  # times what a stream remembers, or ten half-lives: the rows before weigh a thousandth


@portable
def include(record: Floats, least: float, most: float, at_least: float, at_most: float) -> None:
    """Widen a record to two extremes, which have come so many times. Its ROWS are the caller's to raise."""
    if least < record[LEAST] or not record[ROWS]:
        record[LEAST] = least
        record[AT_LEAST] = 0
    if most > record[MOST] or not record[ROWS]:
        record[MOST] = most
        record[AT_MOST] = 0
    record[AT_LEAST] += at_least * (least == record[LEAST])
    record[AT_MOST] += at_most * (most == record[MOST])


@portable
def has_two_values(header: Header) -> bool:
    """Whether y has lately been at one or the other of two values, as a proportion's is."""
    records = header["y_extremes"]
    record = records[NEWER if records[NEWER, ROWS] >= records[OLDER, ROWS] else OLDER]
    return bool(record[AT_LEAST] + record[AT_MOST] == record[ROWS] >= FEWEST_REPEATS)


def combined(records: Floats) -> Floats:
    """One record for the observations of several."""
    whole = records[0].copy()
    for record in records[1:]:
        if record[ROWS]:
            include(whole, *record[:TOTAL])
            whole[TOTAL:] += record[TOTAL:]
    return whole  # type: ignore[no-any-return]


@borrowing
def note_extremes(header: Header, rows: Floats, column: int) -> None:
    """Add some rows' y, which is this column of them, to the newer record."""
    records = header["y_extremes"]
    record = records[NEWER]
    if record[ROWS] > _MEMORIES * header["mass"]:
        for entry in range(record.size):
            records[OLDER, entry] = record[entry]
            record[entry] = 0
    least = record[LEAST]
    most = record[MOST]
    total = 0.0
    inside = True
    for i in range(rows.shape[0]):
        total += rows[i, column]
        inside &= (least < rows[i, column]) & (rows[i, column] < most)
    record[TOTAL] += total
    if inside:
        record[ROWS] += rows.shape[0]
        return
    for i in range(rows.shape[0]):
        include(record, rows[i, column], rows[i, column], 1.0, 1.0)
        record[ROWS] += 1
