"""The simulated farm as a process of its own: `python -m streamsmooth.demo.simulator CONFIG`."""

import asyncio
import sys
import time
from collections.abc import Iterator

import orjson

from streamsmooth.demo import farm, story
from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.sending import Row, Sender
from streamsmooth.settings.loading import load

_SECONDS_A_DAY = 10
"""Slow enough to open a dashboard before the fault."""


def _periods() -> Iterator[list[Row]]:
    for period in story.periods():
        yield [(reading["turbine"].encode(), orjson.dumps(reading)) for reading in period]
        time.sleep(_SECONDS_A_DAY / farm.READINGS_A_DAY)


if __name__ == "__main__":
    try:
        settings = load(sys.argv[1])
        asyncio.run(Sender(settings, settings.sources[0]).send(_periods()))
    except StreamsmoothError as error:
        sys.exit(f"error: {error}")
