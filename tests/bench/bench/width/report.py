"""The two tables."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

from ..batches import MILLISECONDS
from ..distance import in_a_row
from .case import Case
from .measure import Figure, Times

Table = tuple[list[str], list[list[str]]]
Pair = Sequence[Figure | None]

NAMES = {"embedded": "Embedded", "sensenet": "sensenet", "wordpress": "WordPress"}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.00995 else 0}f}"


def legend(sizes: Mapping[str, tuple[int, int]]) -> str:
    each = "; ".join(
        f"{NAMES[name]} {small:,} → {large:,}" for name, (small, large) in sizes.items()
    )
    return (
        f"Sizes: {each}. `/5` is a fifth of that, and bytes are 0.5 → 5 MB.\n"
        f"A remote CMS is {MILLISECONDS} ms away. In brackets are the round trips in a row, "
        "if they are fewer than the requests."
    )


def requests(figure: Figure) -> str:
    count, chain = len(figure.exchanges), in_a_row(figure.exchanges)
    return f"{count}" if chain == count else f"{count} ({chain})"


def cell(pair: Pair, show: Callable[[Figure], str]) -> str:
    return " → ".join(show(figure) if figure else "failed" for figure in pair)


def backends(cases: Sequence[Case], figures: Mapping[str, Mapping[Case, Pair]]) -> Table:
    head, rows = ["", "Size"], {case: [case.title, case.grows] for case in cases}
    for backend, pairs in figures.items():
        columns: dict[str, Callable[[Figure], str]] = {
            f"{NAMES[backend]}, ms": lambda figure: milliseconds(figure.seconds)
        }
        if backend != "embedded":
            columns["Requests"] = requests
        head += columns
        for case, row in rows.items():
            row += [cell(pairs.get(case, []), show) for show in columns.values()]
    return head, [row for row in rows.values() if any(row[2:])]


def doors(times: Mapping[str, Mapping[str, Times] | None]) -> Table:
    calls, rows = {name: each for name, each in times.items() if each}, []
    for door in next(iter(calls.values()), {}):
        row = [door, milliseconds(median(each[door].seconds for each in calls.values()))]
        for clock in range(len(Times._fields)):
            ratios = {name: each[door][clock] / each["REST"][clock] for name, each in calls.items()}
            worst = max(ratios, key=ratios.__getitem__)
            row += [f"{median(ratios.values()):.2f}×", f"{ratios[worst]:.1f}× ({worst})"]
        rows.append(row if door != "REST" else [*row[:2], "", "", "", ""])
    head = ["Median ms", "Time to REST's, median", "Worst", "CPU to REST's, median", "Worst"]
    return [f"{len(calls)} calls", *head], rows
