"""The text and the CPU time of extraction beside Python's markitdown, on a folder of documents.

    python -m bench.documents FOLDER COMMAND...

COMMAND gets a file's path as its last word, and prints the text. Its time includes the start of a
process for each file, while markitdown runs warm in this one. Files count if markitdown gets words
from them, and a file that the command refuses counts as no words kept.
"""

import importlib
import logging
import re
import resource
import statistics
import subprocess
import sys
import time
import unicodedata
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .processes import print_table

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


def by_command(command: list[str], file: Path) -> Result:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([*command, file], capture_output=True, check=False).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Result(words(output.decode()), seconds)


def by_markitdown(convert: Callable[[Path], object], file: Path) -> Result:
    started = time.process_time()
    try:
        text = str(convert(file))
    except Exception:  # noqa: BLE001 - each of its parsers has errors of its own
        text = ""
    seconds = time.process_time() - started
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


def run(folder: Path, command: list[str]) -> None:
    convert = importlib.import_module("markitdown").MarkItDown().convert
    logging.disable()
    warnings.simplefilter("ignore")
    rows = []
    for kind in ["docx", "xlsx", "pptx", "pdf", "xls"]:
        files = sorted(folder.glob(f"*.{kind}"))
        for file in files[:1]:
            by_markitdown(convert, file)
        pairs = [(by_command(command, file), by_markitdown(convert, file)) for file in files]
        if counted := [pair for pair in pairs if pair[1].words]:
            rows.append(row(kind, counted))
    head = ["Format", "Files", "Its words kept, mean", "Median", "Distinct words, ours / its"]
    print_table([*head, "CPU seconds, ours / its", "Times as fast, median"], rows)


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2:])
