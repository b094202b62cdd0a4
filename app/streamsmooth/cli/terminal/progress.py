"""A bar that shows how far a file has been read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(action: str) -> Iterator[Callable[[float], None]]:
    """Give a function to call with the share done. Only a terminal gets the bar, and keeps no trace of it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(action, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)
