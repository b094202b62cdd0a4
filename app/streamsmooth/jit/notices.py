"""What a user is told when a run has to compile, once in each process."""

import functools
import logging


@functools.cache
def announce_compiling(duration: str, *, kept: bool) -> None:
    """Log a warning, which Python prints on stderr unless the program has set up a log of its own."""
    if kept:
        outlook = f"which can take {duration}; the code is kept for later runs"
    else:
        outlook = "as every run must until NUMBA_CACHE_DIR names a folder that can be written to"
    logging.getLogger("streamsmooth").warning("compiling, %s", outlook)
