import sys

from . import (
    batches,
    calls,
    documents,
    files,
    growth,
    paging,
    planning,
    sets,
    transfers,
    width,
    wordpress,
    writes,
)

PARTS = {
    "calls": calls.run,
    "writes": writes.run,
    "batches": batches.run,
    "planning": planning.run,
    "sets": sets.run,
    "growth": growth.run,
    "paging": paging.run,
    "files": files.run,
    "transfers": transfers.run,
    "wordpress": wordpress.run,
    "documents": documents.run,
    "width": width.run,
}

for name in sys.argv[1:] or PARTS:
    print(f"\n## {name}\n", flush=True)
    PARTS[name]()
