"""The one way from a float to an index. Compiled code checks no bounds, so a stray index is a crash."""

from streamsmooth.jit.decorators import portable


@portable
def index_from(position: float, size: int) -> int:
    """The whole part of `position`, kept within 0 to `size` - 1. NaN gives 0.

    >>> [index_from(position, 4) for position in (-1e300, float("nan"), 2.9, float("inf"))]
    [0, 0, 2, 3]
    """
    return int(min(position, size - 1)) if position > 0 else 0
