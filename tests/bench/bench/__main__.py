import sys

from . import calls, files, growth, writes

PARTS = {"calls": calls.run, "writes": writes.run, "growth": growth.run, "files": files.run}

for name in sys.argv[1:] or PARTS:
    print(f"\n## {name}\n", flush=True)
    PARTS[name]()
