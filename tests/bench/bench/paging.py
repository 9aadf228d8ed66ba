"""What it costs to page through a whole sorted list, with ten times the items.

The part on sensenet needs SENSENET_URL and SENSENET_API_KEY.
"""

import os
import time
import uuid
from collections.abc import Callable
from http.client import HTTPConnection

from .distance import Distance
from .processes import bridge, call, print_table

PAGE_ITEMS, BATCH_ITEMS = 100, 100


def new_tree(connection: HTTPConnection, batches: int) -> str:
    """A workspace with one task list, which holds so many batches of tasks."""
    name = f"Bench{uuid.uuid4().hex}"
    top = f"/Root/Content/{name}"
    call(connection, "create_content", parent="/Root/Content", type="Workspace", name=name)
    call(connection, "create_content", parent=top, type="TaskList", name="Tasks")
    for batch in range(batches):
        steps = []
        for index in range(batch * BATCH_ITEMS, (batch + 1) * BATCH_ITEMS):
            # All within one minute, which is the hardest case for sensenet's index.
            fields = {"DueDate": f"2027-03-01T10:00:{index * 7 % 60:02}Z"}
            task = {"parent": f"{top}/Tasks", "type": "Task", "name": f"t{index}", "fields": fields}
            steps.append({"tool": "create_content", "arguments": task})
        call(connection, "apply_changes", steps=steps)
    return top


def page_through(connection: HTTPConnection, tool: str, top: str, items: int) -> None:
    tasks = {"under": top, "type": "Task"}
    lists: dict[str, dict[str, object]] = {
        "list_children": {"contentId": f"{top}/Tasks"},
        "search_content": {**tasks},
        "get_table": {"select": tasks},
    }
    seen, cursor = 0, None
    while True:
        page = call(
            connection, tool, **lists[tool], sort="-DueDate", limit=PAGE_ITEMS, cursor=cursor
        )
        seen += len(page.get("items") or page["rows"])
        if not (cursor := page.get("nextCursor")):
            break
    if seen != items:
        raise RuntimeError(f"{tool} gave {seen} of {items} items")


def compare(connection: HTTPConnection, small: int, unit: str, meter: Callable[[], float]) -> None:
    trees = {items: new_tree(connection, items // BATCH_ITEMS) for items in (small, small * 10)}
    rows = []
    for tool in ("list_children", "search_content", "get_table"):
        costs = []
        for items, top in trees.items():
            rounds = []
            for _ in range(3):
                before = meter()
                page_through(connection, tool, top, items)
                rounds.append(meter() - before)
            costs.append(min(rounds))
        ratio = f"{costs[1] / costs[0]:.1f}×"
        rows.append([f"`{tool}`", *(f"{cost:,.0f}" for cost in costs), ratio])
    print_table([unit, *(f"{items:,} items" for items in trees), "Ratio"], rows)


def run() -> None:
    with bridge() as server:
        compare(server.connect(), 2_000, "Embedded, ms", lambda: time.perf_counter() * 1000)
    if "SENSENET_URL" not in os.environ:
        print("sensenet is left out: it needs SENSENET_URL and SENSENET_API_KEY.")
        return
    distance = Distance(os.environ["SENSENET_URL"], 0)
    with bridge(f"http://127.0.0.1:{distance.port}", os.environ["SENSENET_API_KEY"]) as server:
        compare(server.connect(), 200, "sensenet, KB", lambda: distance.bytes / 1000)
