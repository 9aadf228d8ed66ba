"""Runs a case, checks its reply, and takes its figures."""

import json
import math
import os
import resource
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..batches import MILLISECONDS
from ..distance import Exchange, in_a_row
from ..processes import RELEASE, serve
from .case import Case
from .doors import Door, Http
from .scene import Scene

# A case is run again until one of these is reached, and its least time counts.
ROUNDS, ENOUGH_SECONDS = 5, 0.5
FAILURES = (RuntimeError, LookupError, ValueError, OSError)


@dataclass
class Figure:
    seconds: float
    cpu_seconds: float
    exchanges: list[Exchange]
    waited: float
    """The longest that a small read took meanwhile."""
    held: float
    """The most CPU time that the one worker spent during such a read. Other load adds little."""


class Times(NamedTuple):
    seconds: float = math.inf
    cpu_seconds: float = math.inf


def note(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def cpu_seconds(*processes: int) -> float:
    """Of these processes, by Linux's exact clock for each, and of the commands that have ended."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(time.clock_gettime(~pid << 3 | 2) for pid in processes)
    return ended.ru_utime + ended.ru_stime + running


class Bystander:
    """Sends a small read every 10 ms. On a remote CMS it is a ping, which adds no request."""

    def __init__(self, scene: Scene) -> None:
        self.http, self.done = Http(scene.server), threading.Event()
        self.read = ("ping", {}) if scene.distance else ("get_content", {"contentId": scene.home})
        threads = Path(f"/proc/{scene.server.process.pid}/task").glob("*")
        self.worker = min(filter(is_worker, threads), key=lambda thread: int(thread.name))
        self.waited = self.held = 0.0

    def worker_seconds(self) -> float:
        return int((self.worker / "schedstat").read_text().split()[0]) / 1e9

    def keep_reading(self) -> None:
        while not self.done.wait(0.01):
            started, worked = time.perf_counter(), self.worker_seconds()
            self.http.rest(*self.read)
            self.waited = max(self.waited, time.perf_counter() - started)
            self.held = max(self.held, self.worker_seconds() - worked)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with ThreadPoolExecutor(1) as pool:
            reads = pool.submit(self.keep_reading)
            try:
                yield
            finally:
                self.done.set()
            reads.result()


def is_worker(thread: Path) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        return (thread / "comm").read_text().startswith("actix-server wo")
    return False


def call(door: Door, case: Case, given: Mapping[str, object]) -> Any:
    reply = door(case.subject, given)
    while case.is_paged and "nextCursor" in reply:
        reply = door(case.subject, {**given, "cursor": reply["nextCursor"]})
    return reply


def perform(scene: Scene, case: Case, given: Any) -> Any:
    if case.subject == "serve":
        command = [RELEASE / "cms-bridge", "--port", "PORT"]
        with serve(command, scene.server.process.environ()) as server:
            return json.dumps(Http(server).rest("ping", {}))
    if case.is_command:
        return scene.command(*case.words, *given, stdin=case.stdin)
    return call(scene.stdio if case.is_local else scene.rest, case, given)


def check(scene: Scene, case: Case, reply: Any) -> None:
    try:
        is_right = case.check(scene, reply)
    except LookupError:
        is_right = False
    if not is_right:
        raise RuntimeError(f"the reply is wrong: {reply}")


def run_once(scene: Scene, case: Case) -> Figure:
    distance, exchanges = scene.distance, scene.distance.exchanges if scene.distance else []
    if distance:
        distance.delay = 0
    given, bystander = case.given(scene), Bystander(scene)
    if distance:
        distance.delay = MILLISECONDS / 1000
    processes = [] if case.is_command else [scene.server.process.pid, scene.stdio_id]
    with nullcontext() if case.is_command else bystander.reading():
        earlier, cpu, started = len(exchanges), cpu_seconds(*processes), time.perf_counter()
        reply = perform(scene, case, given)
        seconds, cpu = time.perf_counter() - started, cpu_seconds(*processes) - cpu
    figure = Figure(seconds, cpu, exchanges[earlier:], bystander.waited, bystander.held)
    check(scene, case, reply)
    return figure


def measure(scene: Scene, case: Case) -> Figure | None:
    """`None` if it failed."""
    label, started = f"{scene.backend} {scene.size:<5} {case.name:29}", time.perf_counter()
    try:
        runs = [run_once(scene, case)]
        again = time.perf_counter()
        while (
            not case.once
            and len(runs) < ROUNDS
            and runs[0].seconds + time.perf_counter() - again < ENOUGH_SECONDS
        ):
            runs.append(run_once(scene, case))
    except FAILURES as error:
        note(f"{label} FAILED: {error!r:.800}")
        return None
    # A run with fewer requests than the first has found something cached.
    alike = [run for run in runs if len(run.exchanges) >= len(runs[0].exchanges)]
    figure = min(alike, key=lambda run: run.seconds)
    line = f"{label} {figure.seconds * 1000:8.1f} ms, CPU {figure.cpu_seconds * 1000:7.1f}"
    if not case.is_command:
        line += f", a read waited {figure.waited * 1000:4.0f}, held {figure.held * 1000:3.0f}"
    if scene.distance:
        count = len(figure.exchanges)
        line += f", {count} requests, {count / scene.size:.2f} an item"
        line += f", {in_a_row(figure.exchanges)} in a row"
    note(f"{line} ({time.perf_counter() - started:.0f} s in all)")
    for each in figure.exchanges if "WIDTH_TRACE" in os.environ else []:
        began, answered = (at - figure.exchanges[0].began for at in (each.began, each.answered))
        note(f"    {began * 1000:5.0f} to {answered * 1000:5.0f} ms  {each.line:.200}")
    return figure


def through_doors(scene: Scene, case: Case, doors: Mapping[str, Door]) -> dict[str, Times] | None:
    """Each door's least times, in interleaved rounds. `None` if a call failed."""
    label, least = f"doors {scene.size:<5} {case.name:29}", dict.fromkeys(doors, Times())
    processes, spent = (scene.server.process.pid, scene.stdio_id), 0.0
    for index in range(ROUNDS):
        for name, door in doors.items():
            try:
                # Otherwise the first door of each process would fill its caches for the others.
                if index == 0 and name in {"REST", "stdio"}:
                    call(door, case, case.given(scene))
                given = case.given(scene)
                cpu, started = cpu_seconds(*processes), time.perf_counter()
                reply = call(door, case, given)
                times = Times(time.perf_counter() - started, cpu_seconds(*processes) - cpu)
                check(scene, case, reply)
            except FAILURES as error:
                note(f"{label} FAILED through {name}: {error!r:.800}")
                return None
            least[name], spent = Times(*map(min, least[name], times)), spent + times.seconds
        if spent > ENOUGH_SECONDS:
            break
    each = (f"{name} {1000 * a:.1f}/{1000 * b:.1f}" for name, (a, b) in least.items())
    note(f"{label} ms/CPU: {', '.join(each)}")
    return least
