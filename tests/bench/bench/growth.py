"""How calls slow down with ten times the items in the embedded repository, or changes in the journal."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from statistics import median

from .processes import Server, bridge, call, print_table

TEAM = "/Root/Content/Team"
TASK = f"{TEAM}/Tasks/launch-checklist"
LIST_ITEMS, SAMPLES, WRITERS = 1000, 300, 10

Probe = Callable[[HTTPConnection, int], object]


def fill_repository(server: Server, items: int) -> None:
    connection = server.connect()
    call(connection, "create_content", parent=TEAM, type="TaskList", name="List0")
    fields = {"Description": "An ordinary task among very many", "Status": "waiting"}
    for index in range(LIST_ITEMS - 1):
        call(
            connection,
            "create_content",
            parent=f"{TEAM}/List0",
            type="Task",
            name=f"t{index}",
            fields=fields,
        )
    for index in range(1, items // LIST_ITEMS):
        call(
            connection, "copy_content", contentId=f"{TEAM}/List0", target=TEAM, name=f"List{index}"
        )
    found = call(connection, "search_content", under=TEAM, limit=1)["total"]
    if found < items:
        raise RuntimeError(f"there are only {found} items")


def fill_journal(server: Server, changes: int) -> None:
    def write(writer: int) -> None:
        connection = server.connect()
        task = call(
            connection, "create_content", parent=f"{TEAM}/Tasks", type="Task", name=f"w{writer}"
        )
        for index in range(1, changes // WRITERS):
            call(
                connection,
                "update_content",
                contentId=task["item"]["path"],
                fields={"Index": index},
            )

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, range(WRITERS)))


def compare(
    fill: Callable[[Server, int], None], small: int, unit: str, probes: dict[str, Probe]
) -> None:
    with bridge() as smaller, bridge() as larger:
        fill(smaller, small)
        fill(larger, small * 10)
        rows = []
        for name, probe in probes.items():
            connections = [smaller.connect(), larger.connect()]
            times: list[list[float]] = [[], []]
            for sample in range(1, SAMPLES + 1):
                for connection, taken in zip(connections, times, strict=True):
                    started = time.perf_counter()
                    probe(connection, sample)
                    taken.append((time.perf_counter() - started) * 1000)
            before, after = map(median, times)
            rows.append([name, f"{before:.2f}", f"{after:.2f}", f"{after / before:.1f}×"])
    print_table(["Median ms", f"{small:,} {unit}", f"{small * 10:,} {unit}", "Ratio"], rows)


def run() -> None:
    is_active = [{"field": "Status", "op": "eq", "value": "active"}]
    reads: dict[str, Probe] = {
        "a read": lambda on, _: call(on, "get_content", contentId=TASK),
        "a page": lambda on, _: call(on, "list_children", contentId=f"{TEAM}/List5"),
        "a search by word": lambda on, _: call(on, "search_content", text="Nimbus"),
        "a search by value": lambda on, _: call(on, "search_content", type="Task", where=is_active),
    }
    compare(fill_repository, 10_000, "items", reads)
    changes: dict[str, Probe] = {
        "`list_changes`": lambda on, _: call(on, "list_changes"),
        "a write": lambda on, index: call(
            on, "update_content", contentId=TASK, fields={"Index": index}
        ),
    }
    compare(fill_journal, 2_000, "changes", changes)
