"""Puts a server on loopback some milliseconds away, and counts the requests and bytes that pass."""

import asyncio
import math
import re
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

REQUEST_LINE = re.compile(rb"(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE) /\S*")


@dataclass
class Exchange:
    line: str
    began: float
    answered: float = math.inf


def in_a_row(exchanges: Iterable[Exchange]) -> int:
    """The longest chain of requests of which each began after the one before was answered."""
    length, end = 0, -math.inf
    for exchange in sorted(exchanges, key=lambda each: each.answered):
        if exchange.began >= end:
            length, end = length + 1, exchange.answered
    return length


class Distance:
    def __init__(self, url: str, milliseconds: int) -> None:
        self.target, self.delay = urlsplit(url), milliseconds / 1000
        self.exchanges: list[Exchange] = []
        self.bytes = 0
        self.loop = asyncio.new_event_loop()
        server = self.loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port: int = server.sockets[0].getsockname()[1]
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    @property
    def requests(self) -> int:
        return len(self.exchanges)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection(self.target.hostname, self.target.port)
        own: list[Exchange] = []
        await asyncio.gather(
            self.pipe(reader, requests, own, is_answer=False),
            self.pipe(answers, writer, own, is_answer=True),
        )

    async def pipe(
        self,
        source: asyncio.StreamReader,
        sink: asyncio.StreamWriter,
        own: list[Exchange],
        is_answer: bool,
    ) -> None:
        with closing(sink), suppress(ConnectionError):
            while data := await source.read(1 << 20):
                if is_answer and own:
                    own[-1].answered = time.perf_counter()
                # The rest of a request follows its first line at once, as it would on a network.
                elif line := REQUEST_LINE.match(data):
                    own.append(Exchange(unquote(line[0]), time.perf_counter()))
                    self.exchanges.append(own[-1])
                    await asyncio.sleep(self.delay)
                self.bytes += len(data)
                sink.write(data)
