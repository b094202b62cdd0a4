"""A TCP proxy on loopback, which stands between the workers and one broker and can misbehave."""

import asyncio
import contextlib
import socket
import threading


class Proxy:
    def __init__(self, upstream_port):
        self._upstream_port = upstream_port
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.delay = 0.0
        """Seconds for which each piece is held back, in either direction."""
        self.refusing = False
        self.deaf = False
        """It accepts connections and does nothing with them, as a hung host does."""
        self.losing_replies = False
        """Requests still arrive, so a client cannot know what they did."""
        self._writers, self._silent = set(), set()

    def __enter__(self):
        self._loop, self._done = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()

    def cut(self):
        """Reset every open connection."""
        self._loop.call_soon_threadsafe(self._abort)

    def silence(self):
        """Leave today's connections open and carry nothing on them ever again, as a firewall may."""
        self._loop.call_soon_threadsafe(self._silent.update, self._writers)

    def _abort(self):
        for writer in self._writers:
            writer.transport.abort()

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self):
        server = await asyncio.start_server(self._carry, sock=self._socket)
        await self._done.wait()
        server.close()
        self._abort()

    async def _carry(self, requests, client):
        with contextlib.closing(client), contextlib.suppress(OSError, asyncio.CancelledError):
            if self.deaf:
                await requests.read()
            elif not self.refusing:
                replies, broker = await asyncio.open_connection("127.0.0.1", self._upstream_port)
                await asyncio.gather(self._copy(requests, broker, False), self._copy(replies, client, True))

    async def _copy(self, reader, writer, is_reply):
        self._writers.add(writer)
        broken = False
        try:
            while piece := await reader.read(2**16):
                if self.delay:
                    await asyncio.sleep(self.delay)
                # TCP never delivers what follows a gap.
                broken = broken or writer in self._silent or (is_reply and self.losing_replies)
                if not broken:
                    writer.write(piece)
                    await writer.drain()
        except OSError:
            pass
        finally:
            if writer not in self._silent:
                self._writers.discard(writer)
                writer.close()
