"""`apply_changes` beside scripts that send the same writes to sensenet with no checks at all.

It needs SENSENET_URL and SENSENET_API_KEY. A proxy holds each request back, and counts them.
"""

import json
import os
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from statistics import median
from typing import Any

from .distance import Distance
from .processes import bridge, call, print_table

ITEMS, ROUNDS, MILLISECONDS, IN_FLIGHT = 200, 3, 20, 8

Request = tuple[str, str, object]


def script(distance: Distance, requests: Sequence[Request], in_flight: int) -> None:
    own = threading.local()

    def send(request: Request) -> None:
        if not hasattr(own, "connection"):
            own.connection = HTTPConnection("127.0.0.1", distance.port)
        method, path, body = request
        headers = {"apikey": os.environ["SENSENET_API_KEY"], "Content-Type": "application/json"}
        # Only the id is asked for, as by a script that wants to be quick.
        url = f"/odata.svc{path}?metadata=no&$select=Id"
        own.connection.request(method, url, json.dumps(body).encode(), headers)
        reply = own.connection.getresponse()
        if b'"Id"' not in (answer := reply.read()):
            raise RuntimeError(f"{request} gave {reply.status}: {answer!r}")

    with ThreadPoolExecutor(in_flight) as pool:
        list(pool.map(send, requests))


class Round:
    def __init__(self, distance: Distance, connection: HTTPConnection) -> None:
        self.distance, self.connection = distance, connection
        self.figures: dict[str, tuple[float, float]] = {}

    def timed(self, name: str, work: Callable[[], Any]) -> Any:
        started, requests = time.perf_counter(), self.distance.requests
        result = work()
        per_item = (self.distance.requests - requests) / ITEMS
        self.figures[name] = (time.perf_counter() - started, per_item)
        return result

    def new_list(self) -> str:
        name = f"Bench{uuid.uuid4().hex}"
        call(self.connection, "create_content", parent="/Root/Content", type="TaskList", name=name)
        return f"/Root/Content/{name}"

    def run_script(self, in_flight: int) -> None:
        tasks, names = self.new_list(), [f"t{index}" for index in range(ITEMS)]
        parent = f"/Root/Content('{tasks.rsplit('/', 1)[1]}')"
        creates = [("POST", parent, {"__ContentType": "Task", "Name": name}) for name in names]
        updates = [("PATCH", f"{tasks}('{name}')", {"TaskCompletion": 41}) for name in names]
        self.timed(f"create {in_flight}", lambda: script(self.distance, creates, in_flight))
        self.timed(f"update {in_flight}", lambda: script(self.distance, updates, in_flight))

    def batch(self, name: str, tool: str, each: Sequence[object]) -> Any:
        steps = [{"tool": tool, "arguments": arguments} for arguments in each]
        send = self.connection, "apply_changes"
        self.timed(f"dry run of {name}", lambda: call(*send, steps=steps, dryRun=True))
        return self.timed(name, lambda: call(*send, steps=steps))

    def undo(self, name: str, change: Any) -> None:
        undo = self.connection, "undo_change"
        self.timed(f"undo of {name}", lambda: call(*undo, changeId=change["changeId"]))

    def run_bridge(self, with_trash: bool) -> None:
        tasks, other = self.new_list(), self.new_list()
        creates = [{"parent": tasks, "type": "Task", "name": f"t{n}"} for n in range(ITEMS)]
        made = self.batch("create", "create_content", creates)["results"]
        items = [{"contentId": write["item"]["path"]} for write in made]
        updates = [{**item, "fields": {"TaskCompletion": 41}} for item in items]
        self.undo("update", self.batch("update", "update_content", updates))
        if not with_trash:
            return
        moved = self.batch("move", "move_content", [{**item, "target": other} for item in items])
        deletes = [{"contentId": write["item"]["id"]} for write in moved["results"]]
        self.batch("delete", "delete_content", deletes)
        self.undo("create", self.batch("create", "create_content", creates))


def run() -> None:
    if "SENSENET_URL" not in os.environ:
        print("Left out: it needs SENSENET_URL and SENSENET_API_KEY.")
        return
    distance, figures = Distance(os.environ["SENSENET_URL"], MILLISECONDS), defaultdict(list)
    with bridge(f"http://127.0.0.1:{distance.port}", os.environ["SENSENET_API_KEY"]) as server:
        for index in range(ROUNDS):
            each = Round(distance, server.connect())
            each.run_script(1)
            each.run_script(IN_FLIGHT)
            each.connection = server.connect()
            # Only once, and last, since a full trash slows sensenet down.
            each.run_bridge(with_trash=index == ROUNDS - 1)
            for name, figure in each.figures.items():
                figures[name].append(figure)

    def seconds(name: str) -> float:
        return median(figure[0] for figure in figures[name])

    def requests(name: str) -> str:
        return f"{max(figure[1] for figure in figures[name]):.2f}" if figures[name] else ""

    def row(name: str, like: str | None = None) -> list[str]:
        own = [name, f"{seconds(name):.2f}", requests(name), requests(f"dry run of {name}")]
        if like is None:
            return [*own, "", ""]
        scripts = seconds(f"{like} 1"), seconds(f"{like} {IN_FLIGHT}")
        return [*own, *(f"{each:.2f} ({each / seconds(name):.1f}×)" for each in scripts)]

    head = [f"{ITEMS} items", "Seconds", "Requests an item", "In a dry run"]
    print_table(
        [*head, "Script, s", f"Script with {IN_FLIGHT} in flight, s"],
        [
            row("create", "create"),
            row("update", "update"),
            row("undo of update", "update"),
            *map(row, ["undo of create", "move", "delete"]),
        ],
    )
