"""Every tool and command on every backend and through every door, at two sizes.

The tables go to standard output. Standard error gets a line for each case as it ends, which adds
the bridge's CPU time, and how long a small read had to wait meanwhile.

WIDTH_ON     some of embedded, sensenet, wordpress and doors, with commas. By default all, of which
             sensenet needs SENSENET_URL and SENSENET_API_KEY, and wordpress WORDPRESS_URL and
             WORDPRESS_API_KEY. What is made there stays, so use a CMS that can be thrown away
WIDTH_CASES  a regular expression that a case's name must match, such as 'copy_content|upload'
WIDTH_ITEMS  the small size, a multiple of 10. By default 200 on embedded and 10 on the others
WIDTH_TRACE  if set, standard error also gets each request to the CMS
"""

import os
import re
import sys
from collections.abc import Sequence

from ..batches import MILLISECONDS
from ..distance import Distance
from ..processes import print_table
from . import commands, report, tools
from .case import Case
from .doors import every_door
from .measure import Figure, Times, measure, through_doors
from .scene import Scene, scene

SMALL = {"embedded": 200, "sensenet": 10, "wordpress": 10}
# `ask` needs a model API.
UNTIMED_COMMANDS = {"ask", "help"}


def sizes(backend: str) -> tuple[int, int]:
    small = int(os.environ.get("WIDTH_ITEMS", SMALL[backend]))
    return small, small * 10


def check_coverage(place: Scene) -> None:
    listing = place.command("--help").split("Commands:")[1].split("\n\n")[0]
    names = place.tools | set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - UNTIMED_COMMANDS
    if missing := names - {case.subject for case in [*tools.CASES, *commands.CASES]}:
        raise SystemExit(f"These have no case: {', '.join(sorted(missing))}")


def on_backend(backend: str, cases: Sequence[Case]) -> dict[Case, list[Figure | None]]:
    url = os.environ.get(f"{backend.upper()}_URL")
    distance = Distance(url, MILLISECONDS) if url else None
    figures: dict[Case, list[Figure | None]] = {}
    for size, scale in zip(sizes(backend), [1, 10], strict=True):
        with scene(backend, size, scale, distance) as place:
            check_coverage(place)
            for case in filter(lambda case: case.runs_in(place), cases):
                figures.setdefault(case, []).append(measure(place, case))
    return figures


def on_doors(cases: Sequence[Case]) -> dict[str, dict[str, Times] | None]:
    seconds = {}
    for size, scale in zip(sizes("embedded"), [1, 10], strict=True):
        with (
            scene("embedded", size, scale, None) as place,
            every_door(place.server, place.stdio) as doors,
        ):
            for case in filter(lambda case: case.suits_every_door and case.runs_in(place), cases):
                name = f"{case.title}, {'small' if scale == 1 else 'large'}"
                seconds[name] = through_doors(place, case, doors)
    return seconds


def run() -> None:
    usable = [name for name in SMALL if name == "embedded" or f"{name.upper()}_URL" in os.environ]
    chosen = os.environ.get("WIDTH_ON", ",".join([*usable, "doors"])).split(",")
    if unusable := set(chosen) - {*usable, "doors"}:
        raise SystemExit(f"WIDTH_ON names what is unknown or has no URL: {', '.join(unusable)}")
    pattern = os.environ.get("WIDTH_CASES", "")
    cases = [case for case in [*tools.CASES, *commands.CASES] if re.search(pattern, case.name)]
    if not cases:
        raise SystemExit("WIDTH_CASES matches no case.")

    figures = {name: on_backend(name, cases) for name in usable if name in chosen}
    if figures:
        print(report.legend({name: sizes(name) for name in figures}), end="\n\n")
        print_table(*report.backends(cases, figures))
    seconds = on_doors(cases) if "doors" in chosen else {}
    if seconds:
        print_table(*report.doors(seconds))
    pairs = [pair for by_case in figures.values() for pair in by_case.values()]
    if any(None in pair for pair in pairs) or None in seconds.values():
        sys.exit("Some cases failed.")
