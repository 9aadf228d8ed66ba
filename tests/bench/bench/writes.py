"""Whether writes to different items share the journal's syncs."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from .processes import Server, bridge, call, print_table, upstream

SECONDS, ROUNDS, UPSTREAM_MILLISECONDS = 2, 3, 10


def write_for_a_while(server: Server, writer: int) -> int:
    connection, count = server.connect(), 0
    path, end = f"/Root/Content/Team/Tasks/t{writer + 1}", time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        write = call(connection, "update_content", contentId=path, fields={"TaskCompletion": 41})
        if not write["changeId"] or write["diff"][0]["after"] != 41:
            raise RuntimeError(f"a wrong reply: {write}")
        count += 1
    return count


def rate(server: Server, writers: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(writers) as pool:
        count = sum(pool.map(write_for_a_while, [server] * writers, range(writers)))
    return count / (time.perf_counter() - started)


def run() -> None:
    with upstream(UPSTREAM_MILLISECONDS) as cms, bridge(cms.url) as server:
        rounds = [(rate(server, 1), rate(server, 16)) for _ in range(ROUNDS)]
    one, many = (median(rates) for rates in zip(*rounds, strict=True))
    print_table(
        ["Writes/s, 1 writer", "16 writers", "Ratio"],
        [[f"{one:.0f}", f"{many:.0f}", f"{many / one:.1f}×"]],
    )
