"""Whether the time to plan a batch grows in step with its size."""

import time

from .processes import bridge, call, print_table

SIZES = [500, 2000, 8000]
TASKS = "/Root/Content/Team/Tasks"


def run() -> None:
    rows = []
    with bridge(settings={"LIMITS__BATCH_STEPS": str(max(SIZES))}) as server:
        for size in SIZES:
            creates = ({"parent": TASKS, "type": "Task", "name": f"t{n}"} for n in range(size))
            steps = [{"tool": "create_content", "arguments": each} for each in creates]
            connection, started = server.connect(), time.perf_counter()
            call(connection, "apply_changes", steps=steps, dryRun=True)
            seconds = time.perf_counter() - started
            rows.append([f"{size:,}", f"{seconds:.2f}", f"{seconds / size * 1e6:.0f}"])
    print_table(["Steps in a dry run", "Seconds", "µs a step"], rows)
