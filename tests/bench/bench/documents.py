"""Reading documents beside Python's markitdown, and searching 1,000 of them on sensenet.

DOCUMENTS names a folder of files to read. The bridge's time is that of a first read_file over REST,
while markitdown runs warm in this process. Files count if markitdown gets words from them, and a
file that the bridge refuses counts as no words kept.
"""

import importlib
import logging
import os
import re
import statistics
import time
import unicodedata
import uuid
import warnings
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from .distance import Distance
from .processes import HERE, bridge, call, print_table

SAMPLES = HERE.parent.parent / "cms-client/src/embedded/seed/files"
LIBRARY_FILES = 1000

# What markitdown writes that no document says, and its marks within words.
NOT_TEXT = re.compile(
    r"(?<=\])\((data:[^)]*|[^)\s]*\.(jpg|png|emf))\)|<!-- Slide number: \d+ -->"
    r"|Unnamed: \d+|\bNa[NT]\b|\(cid:\d+\)| 00:00:00|\*\*"
)


class Result(NamedTuple):
    words: set[str]
    seconds: float


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def new_library(connection: HTTPConnection) -> str:
    name = f"Bench{uuid.uuid4().hex}"
    call(connection, "create_content", parent="/Root/Content", type="DocumentLibrary", name=name)
    return f"/Root/Content/{name}"


def upload(connection: HTTPConnection, path: str, file: Path) -> None:
    connection.request("PUT", f"/files{path}", file.read_bytes())
    reply = connection.getresponse()
    if (text := reply.read()) and reply.status != 200:
        raise RuntimeError(f"{file} gave {text!r}")


def by_bridge(connection: HTTPConnection, library: str, file: Path) -> Result:
    path = f"{library}/{uuid.uuid4().hex}{file.suffix}"
    upload(connection, path, file)
    started = time.perf_counter()
    try:
        text = call(connection, "read_file", contentId=path, length=1 << 24).get("text", "")
    except RuntimeError:
        text = ""
    seconds = time.perf_counter() - started
    return Result(words(text), seconds)


def by_markitdown(convert: Callable[[Path], object], file: Path) -> Result:
    started = time.perf_counter()
    try:
        text = str(convert(file))
    except Exception:  # noqa: BLE001 - each of its parsers has errors of its own
        text = ""
    seconds = time.perf_counter() - started
    return Result(words(NOT_TEXT.sub("", text)), seconds)


def row(kind: str, pairs: list[tuple[Result, Result]]) -> list[str]:
    kept = [len(ours.words & theirs.words) / len(theirs.words) for ours, theirs in pairs]
    return [
        kind,
        str(len(pairs)),
        f"{statistics.mean(kept):.1%}",
        f"{statistics.median(kept):.1%}",
        " / ".join(str(sum(len(pair[side].words) for pair in pairs)) for side in (0, 1)),
        " / ".join(f"{sum(pair[side].seconds for pair in pairs):.2f}" for side in (0, 1)),
        f"{statistics.median(theirs.seconds / ours.seconds for ours, theirs in pairs):.0f}",
    ]


def beside_markitdown(folder: Path) -> None:
    convert = importlib.import_module("markitdown").MarkItDown().convert
    logging.disable()
    warnings.simplefilter("ignore")
    rows = []
    with bridge() as server:
        library = new_library(server.connect())
        for kind in ["docx", "xlsx", "pptx", "pdf", "xls"]:
            files = sorted(folder.glob(f"*.{kind}"))
            for file in files[:1]:
                by_markitdown(convert, file)
            pairs = [
                (by_bridge(server.connect(), library, file), by_markitdown(convert, file))
                for file in files
            ]
            if counted := [pair for pair in pairs if pair[1].words]:
                rows.append(row(kind, counted))
    head = ["Format", "Files", "Its words kept, mean", "Median", "Distinct words, ours / its"]
    print_table([*head, "Seconds, ours / its", "Times as fast, median"], rows)


def search_a_library(url: str, key: str) -> None:
    samples, distance, rows = sorted(SAMPLES.iterdir()), Distance(url, 20), []
    with bridge(url, key) as near:
        connection = near.connect()
        library = new_library(connection)
        for index in range(LIBRARY_FILES):
            file = samples[index % len(samples)]
            upload(connection, f"{library}/{index}{file.suffix}", file)
    with bridge(f"http://127.0.0.1:{distance.port}", key) as far:
        connection = far.connect()
        for name in ("first", "second"):
            started, requests, found, cursor = time.perf_counter(), distance.requests, 0, None
            while True:
                find = {"find": "Harbour Paper", "under": library, "limit": 200, "cursor": cursor}
                page = call(connection, "find_text", **find)
                found += len(page["matches"])
                if not (cursor := page.get("nextCursor")):
                    break
            seconds = f"{time.perf_counter() - started:.1f}"
            rows.append([name, seconds, f"{distance.requests - requests:,}", str(found)])
    print_table([f"`find_text`, {LIBRARY_FILES:,} documents", "Seconds", "Requests", "Found"], rows)


def run() -> None:
    if "DOCUMENTS" in os.environ:
        beside_markitdown(Path(os.environ["DOCUMENTS"]))
    if "SENSENET_URL" in os.environ:
        search_a_library(os.environ["SENSENET_URL"], os.environ["SENSENET_API_KEY"])
