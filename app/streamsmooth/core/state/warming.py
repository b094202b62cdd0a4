"""How far streams are into their warm-up, which is the only time when their state grows."""

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.core.state.header import header_of
from streamsmooth.core.state.layout import BUFFER_AT
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.views import floats_at


@compiled
def outgrown(addresses: Integers, rows: Integers) -> Integers:
    """For each warming stream whose buffer these further rows would fill: its count then, and its size now.

    `addresses` are those of the streams' states. Both numbers are 0 for a stream that would keep its size.
    """
    found = np.zeros((2, addresses.size), np.int64)
    for at in range(addresses.size):
        header = header_of(floats_at(addresses[at], (BUFFER_AT,)))
        count = header["buffered"] + rows[at]
        if count >= header["buffer_capacity"] and not (header["warmed_up"] or header["set_aside"]):
            found[0, at] = count
            found[1, at] = header["size"]
    return found
