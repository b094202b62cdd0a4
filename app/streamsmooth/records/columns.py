"""Fields as they arrived, whatever the format: what every reader produces."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsmooth.core.arrays import Floats
from streamsmooth.settings.estimator import Estimator

Codes = NDArray[np.int32]

NUMBER, ABSENT = -1, -2
"""Negative, so that a table by code ends with an entry for `ABSENT` and then one for `NUMBER`."""


class Column(NamedTuple):
    """One field of n rows. What is done for a value is done once, however many rows hold it."""

    numbers: Floats
    """(n,) NaN unless the code is `NUMBER`."""
    codes: Codes
    """(n,) `NUMBER`, `ABSENT`, or an index into `values`."""
    values: list[Any]
    """As Python's JSON parser would give them. Some may be unused or repeated."""


def wanted_fields(estimators: Iterable[Estimator]) -> dict[str, bool]:
    """The fields to read, and whether each is needed only as a number. No other has the code `NUMBER`."""
    fields: dict[str, bool] = {}
    for estimator in estimators:
        for field in estimator.readings:
            fields.setdefault(field, True)
        fields.update(dict.fromkeys(estimator.stream, False))
    return fields
