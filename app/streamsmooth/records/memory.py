"""The allocator's settings for a process that reads one batch after another."""

import ctypes
import platform

_MALLOC = {-1: 128 * 2**20, -2: 32 * 2**20, -3: 32 * 2**20}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD
_ONE_ARENA = {-8: 1}  # M_ARENA_MAX


def keep_freed_memory(*, across_threads: bool = False) -> None:
    """glibc would hand each batch's arrays back to the kernel, which would clear them again for the next.

    With `across_threads`, what one thread frees serves all others, which would each keep their own.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in (_MALLOC | _ONE_ARENA if across_threads else _MALLOC).items():
            ctypes.CDLL(None).mallopt(option, value)
