"""The bridge's memory while a 500 MB file goes up and comes down again.

With SENSENET_URL and SENSENET_API_KEY it runs on that server too, and leaves the file there.
"""

import hashlib
import os
import random
import time
import uuid
from collections.abc import Iterator

from .processes import Server, bridge, call, print_table

MEGABYTES = 500


def round_trip(server: Server) -> list[str]:
    connection, library = server.connect(), f"Bench{uuid.uuid4().hex}"
    call(connection, "create_content", parent="/Root/Content", type="DocumentLibrary", name=library)
    path, sent = f"/files/Root/Content/{library}/large.bin", hashlib.sha256()

    def content() -> Iterator[bytes]:
        for index in range(MEGABYTES):
            part = random.Random(index).randbytes(10**6)
            sent.update(part)
            yield part

    started = time.perf_counter()
    connection.request("PUT", path, content(), {"Content-Length": str(MEGABYTES * 10**6)})
    answer = connection.getresponse().read()
    uploaded = time.perf_counter()
    connection.request("GET", path)
    if hashlib.file_digest(connection.getresponse(), "sha256").digest() != sent.digest():
        raise RuntimeError(f"other bytes came back, after {answer!r}")
    seconds = [uploaded - started, time.perf_counter() - uploaded]
    return [*(f"{each:.1f}" for each in seconds), f"{server.peak_megabytes():.0f}"]


def run() -> None:
    with bridge() as server:
        rows = [["embedded", *round_trip(server)]]
    if url := os.environ.get("SENSENET_URL"):
        with bridge(url, os.environ["SENSENET_API_KEY"]) as server:
            rows.append(["sensenet", *round_trip(server)])
    print_table([f"{MEGABYTES} MB file", "Up, s", "Down, s", "Peak MB"], rows)
