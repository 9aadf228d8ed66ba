"""Memory while a 500 MB file goes up and comes down again, by the server and by the commands.

With SENSENET_URL and SENSENET_API_KEY it runs on that server too, and leaves the files there.
"""

import hashlib
import os
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress

import psutil

from .processes import RELEASE, TARGET, Server, bridge, call, print_table

MEGABYTES = 500


def round_trip(server: Server, library: str) -> list[str]:
    connection, (parent, name) = server.connect(), library.rsplit("/", 1)
    call(connection, "create_content", parent=parent, type="DocumentLibrary", name=name)
    path, sent = f"/files{library}/large.bin", hashlib.sha256()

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


def command_peak(server: Server, *words: object) -> str:
    """Of a command with the server's settings. It is watched, since no peak outlives a process."""
    process = psutil.Popen(
        [RELEASE / "cms-bridge", *map(str, words)],
        env=server.process.environ(),
        stdout=subprocess.DEVNULL,
    )
    peak = 0.0
    while process.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            peak = Server(process, 0, 0).peak_megabytes()
        time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return f"{peak:.0f}"


def measure(server: Server) -> list[str]:
    library = f"/Root/Content/Bench{uuid.uuid4().hex}"
    figures = round_trip(server, library)
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        down = command_peak(server, "download", f"{library}/large.bin", folder)
        up = command_peak(server, "upload", f"{folder}/large.bin", f"{library}/again.bin")
    return [*figures, up, down]


def run() -> None:
    with bridge() as server:
        rows = [["embedded", *measure(server)]]
    if url := os.environ.get("SENSENET_URL"):
        with bridge(url, os.environ["SENSENET_API_KEY"]) as server:
            rows.append(["sensenet", *measure(server)])
    peaks = ["Server, peak MB", "`upload`, peak MB", "`download`, peak MB"]
    print_table([f"{MEGABYTES} MB file", "PUT, s", "GET, s", *peaks], rows)
