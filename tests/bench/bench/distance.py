"""Puts a server on loopback some milliseconds away, and counts the requests and bytes that pass."""

import asyncio
import re
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

REQUEST_LINE = re.compile(rb"(GET|POST|PUT|PATCH|DELETE) /")


class Distance:
    def __init__(self, url: str, milliseconds: int) -> None:
        self.target, self.delay, self.requests = urlsplit(url), milliseconds / 1000, 0
        self.bytes = 0
        self.loop = asyncio.new_event_loop()
        server = self.loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port: int = server.sockets[0].getsockname()[1]
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection(self.target.hostname, self.target.port)
        await asyncio.gather(self.pipe(reader, requests, self.delay), self.pipe(answers, writer, 0))

    async def pipe(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float
    ) -> None:
        with closing(sink), suppress(ConnectionError):
            while data := await source.read(1 << 20):
                # The rest of a request follows its first line at once, as it would on a network.
                if delay and REQUEST_LINE.match(data):
                    self.requests += 1
                    await asyncio.sleep(delay)
                self.bytes += len(data)
                sink.write(data)
