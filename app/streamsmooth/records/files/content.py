"""The bytes of a file, a pipe or standard input, decompressed, and read once from start to end."""

import codecs
import gzip
import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

import pyarrow as pa

from streamsmooth.errors import InputError

# Large enough that Python's work for a chunk is small beside parsing it, and small enough to stay in cache.
CHUNK_BYTES = 2**20
_GZIP_MARK = b"\x1f\x8b"

Progress = Callable[[float], None]
"""Is told what share of the file has been read, if its size is known."""


class Content:
    """An open file, whose `start` can be looked at before it is read."""

    def __init__(self, file: BufferedReader, progress: Progress) -> None:
        self.progress = progress
        self._file = file
        status = os.fstat(file.fileno())
        # On Windows a pipe claims that it can seek, and has the size of what waits in it.
        self._size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        self._plain = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MARK) else file
        self.start = self._plain.read(CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)

    def chunks(self) -> Iterator[bytes]:
        """The whole content in chunks, of which `start` is the first."""
        chunk = self.start
        while chunk:
            yield chunk
            if self._size:
                self.progress(self._file.tell() / self._size)
            chunk = self._plain.read(CHUNK_BYTES)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The file itself if it is plain and on disk, or else a temporary copy."""
        if self._size and self._plain is self._file:
            yield self._file
            return
        with tempfile.TemporaryFile() as copy:
            copy.write(self.start)
            shutil.copyfileobj(self._plain, copy)
            yield copy


def name_of(path: Path) -> str:
    """A file's name in messages."""
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def opened(path: Path, progress: Progress) -> Iterator[Content]:
    """Open a file, or standard input for `-`. Whatever goes wrong in reading it is told with its name."""
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if file.isatty():
                raise InputError("must be a file or a pipe, got a terminal")
            yield Content(cast(BufferedReader, file), progress)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name_of(path)}: the gzip data are damaged or cut short: {error}") from None
    except (InputError, OSError, pa.ArrowException) as error:
        raise InputError(f"{name_of(path)}: {getattr(error, 'strerror', None) or error}") from None


def end_of_lines(data: bytes, start: int, end: int) -> int:
    """The place after the last line end in a stretch, or 0. A CR that ends the data may be half of one."""
    return max(data.rfind(b"\n", start, end), data.rfind(b"\r", start, min(end, len(data) - 1))) + 1
