"""An estimate event in under half its size, with its facts readable apart from its arrays."""

import re
from typing import Any, NamedTuple, Self

import orjson
import zstandard

from streamsmooth.records.wire.compression import QUICK_ZSTD

# The arrays come last. No name can imitate their start, since its quotes would be escaped.
_ARRAYS = re.compile(rb',\s*"points":\s*\{')
_COMPRESSOR, _DECOMPRESSOR = (
    zstandard.ZstdCompressor(compression_params=QUICK_ZSTD),
    zstandard.ZstdDecompressor(),
)


class Packed(NamedTuple):
    """Packing parses nothing. It is for one thread only, as zstandard's contexts are."""

    head: bytes
    arrays: bytes

    @classmethod
    def of(cls, event: bytes) -> Self:
        cut = found.start() if (found := _ARRAYS.search(event)) else 0
        # Without the copy it would keep the room that was set aside for the worst case.
        return cls(event[:cut], memoryview(_COMPRESSOR.compress(event[cut:])).tobytes())

    def event(self) -> bytes:
        """Exactly the bytes that were packed."""
        return self.head + _DECOMPRESSOR.decompress(self.arrays)

    def facts(self) -> Any:
        """The parsed fields before the arrays."""
        return orjson.loads(self.head + b"}" if self.head else self.event())
