"""The demo as it unfolds in a terminal, or in a log where there is none."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager

from rich.console import Console
from rich.live import Live

from streamsmooth.cli.demo.frame import Frame
from streamsmooth.demo.broker import Broker
from streamsmooth.demo.pipeline import Pipeline, running
from streamsmooth.demo.runtimes import KAFKA_VERSION

# Often enough to look live on a terminal, and seldom enough to keep a log readable.
_FRAME_SECONDS = 0.25
_LOGGED_FRAME_SECONDS = 10


def show(seconds: float) -> None:
    """Start the demo, show it for this long, and stop it."""
    with ExitStack() as stack:
        with _step(f"Starting Kafka {KAFKA_VERSION}", "the first run downloads it"):
            broker = stack.enter_context(Broker())
        asyncio.run(_run(broker, seconds))


async def _run(broker: Broker, seconds: float) -> None:
    async with AsyncExitStack() as stack:
        with _step("Starting a worker", "the first run compiles for a minute or so"):
            pipeline = await stack.enter_async_context(running(broker))
        console = Console()
        frame = Frame(pipeline.received)
        try:
            if console.is_interactive:
                await _animate(console, pipeline, seconds)
            else:
                print(f"Live page: {pipeline.page}", flush=True)
                async for _ in _ticks(pipeline, seconds, _LOGGED_FRAME_SECONDS):
                    console.print(frame, "")
        finally:
            console.print(frame)


async def _animate(console: Console, pipeline: Pipeline, seconds: float) -> None:
    frame = Frame(pipeline.received, pipeline.page, f"Try: streamsmooth tail {pipeline.settings_file}")
    with Live(frame, console=console, screen=True, auto_refresh=False) as live:
        async for _ in _ticks(pipeline, seconds, _FRAME_SECONDS):
            live.refresh()


async def _ticks(pipeline: Pipeline, seconds: float, every: float) -> AsyncIterator[None]:
    """Yield at this interval until the time is up, and raise as soon as the pipeline fails."""
    end = time.monotonic() + seconds
    due = time.monotonic() + every
    while (now := time.monotonic()) < end:
        pipeline.check()
        if now >= due:
            due = now + every
            yield
        await asyncio.sleep(min(_FRAME_SECONDS, end - now))


@contextmanager
def _step(doing: str, why_slow: str) -> Iterator[None]:
    """Show what is being done, and why it may be slow, until it is done."""
    console = Console(stderr=True, highlight=False)
    text = f"{doing} [dim]({why_slow})[/]"
    if not console.is_interactive:
        console.print(text)
    with console.status(text):
        yield
