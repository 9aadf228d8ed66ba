"""Set writes: beside a plain script on sensenet, and as they grow on the embedded repository."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from http.client import HTTPConnection
from statistics import median, quantiles
from typing import Any

from .batches import IN_FLIGHT, ITEMS, MILLISECONDS, ROUNDS, Round
from .distance import Distance
from .processes import Server, bridge, call, print_table

SIZES = [10_000, 100_000]
OTHER_ITEM = "/Root/Content/Team/Tasks/launch-checklist"


def confirmed(connection: HTTPConnection, tool: str, items: int, /, **arguments: object) -> Any:
    """A dry run, and then the write to its end."""
    plan = call(connection, tool, dryRun=True, **arguments)
    done = call(connection, tool, expectedPlan=plan["planHash"], waitSeconds=3600, **arguments)
    if (done["status"], done["counts"]["changed"]) != ("applied", items):
        raise RuntimeError(f"{tool} gave {done}")
    return done


def import_tasks(connection: HTTPConnection, tasks: str, items: int) -> Any:
    csv = "Name\n" + "".join(f"t{index}\n" for index in range(items))
    return confirmed(connection, "import_rows", items, csv=csv, parent=tasks, type="Task")


def change_tasks(connection: HTTPConnection, tasks: str, items: int) -> Any:
    write = {"tool": "update_content", "arguments": {"fields": {"TaskCompletion": 41}}}
    return confirmed(connection, "change_many", items, select={"under": tasks}, **write)


def set_round(each: Round) -> None:
    tasks = each.new_list()
    each.timed("import_rows", lambda: import_tasks(each.connection, tasks, ITEMS))
    each.timed("change_many", lambda: change_tasks(each.connection, tasks, ITEMS))


def beside_a_script() -> None:
    distance, figures = Distance(os.environ["SENSENET_URL"], MILLISECONDS), defaultdict(list)
    with bridge(f"http://127.0.0.1:{distance.port}", os.environ["SENSENET_API_KEY"]) as server:
        for _ in range(ROUNDS):
            each = Round(distance, server.connect())
            each.run_script(1)
            each.run_script(IN_FLIGHT)
            each.connection = server.connect()
            set_round(each)
            for name, figure in each.figures.items():
                figures[name].append(figure)

    def row(tool: str, like: str) -> list[str]:
        names = tool, f"{like} 1", f"{like} {IN_FLIGHT}"
        own, *scripts = (median(figure[0] for figure in figures[name]) for name in names)
        requests = max(figure[1] for figure in figures[tool])
        ratios = (f"{each:.2f} ({each / own:.1f}×)" for each in scripts)
        return [f"`{tool}`", f"{own:.2f}", f"{requests:.2f}", *ratios]

    head = [f"{ITEMS} items, with the dry run", "Seconds", "Requests an item", "Script, s"]
    rows = [row("import_rows", "create"), row("change_many", "update")]
    print_table([*head, f"Script with {IN_FLIGHT} in flight, s"], rows)


def with_a_neighbour(server: Server, work: Callable[[], Any]) -> tuple[Any, list[str]]:
    """Also gives how long another client waits meanwhile, for a read and for a write."""
    connection, done = server.connect(), threading.Event()
    waits: tuple[list[float], list[float]] = [], []

    def neighbour() -> None:
        while not done.wait(0.05):
            edit = {"fields": {"TaskCompletion": len(waits[0]) % 100}}
            calls: list[tuple[str, Any]] = [("get_content", {}), ("update_content", edit)]
            for times, (tool, arguments) in zip(waits, calls, strict=True):
                started = time.perf_counter()
                call(connection, tool, contentId=OTHER_ITEM, **arguments)
                times.append(1000 * (time.perf_counter() - started))

    thread = threading.Thread(target=neighbour)
    thread.start()
    try:
        result = work()
    finally:
        done.set()
        thread.join()
    return result, [f"{quantiles(times, n=100, method='inclusive')[-1]:.0f}" for times in waits]


def growth_of(size: int) -> list[list[str]]:
    rows, tasks = [], "/Root/Content/Bench"
    with bridge() as server:

        def timed(name: str, work: Callable[[HTTPConnection], Any]) -> Any:
            started = time.perf_counter()
            result, waits = with_a_neighbour(server, lambda: work(server.connect()))
            each = f"{(time.perf_counter() - started) / size * 1e6:,.0f}"
            rows.append([name, f"{size:,}", each, f"{server.peak_megabytes():.0f}", *waits])
            return result

        def undo(connection: HTTPConnection) -> None:
            done = call(connection, "undo_change", changeId=change["changeId"], waitSeconds=3600)
            if (done["status"], done["counts"]["changed"]) != ("applied", size):
                raise RuntimeError(f"the undo gave {done}")

        folder = {"parent": "/Root/Content", "type": "TaskList", "name": "Bench"}
        call(server.connect(), "create_content", **folder)
        timed("`import_rows`", lambda connection: import_tasks(connection, tasks, size))
        change = timed("`change_many`", lambda connection: change_tasks(connection, tasks, size))
        timed("its undo", undo)
    return rows


def run() -> None:
    if "SENSENET_URL" in os.environ:
        beside_a_script()
    head = ["Embedded", "Items", "µs an item", "Peak MB so far", "Another read, p99 ms"]
    rows = sorted(row for size in SIZES for row in growth_of(size))
    print_table([*head, "Another write, p99 ms"], rows)
