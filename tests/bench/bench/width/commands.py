"""The cases of the commands. In each, `s` is the scene and `out` the standard output."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .case import Case
from .doors import HELLO, request
from .scene import Scene, child, fresh

Command = partial(Case, is_command=True)


def counted(verb: str, least: Callable[[Scene], int]) -> Callable[[Scene, str], bool]:
    def check(s: Scene, out: str) -> bool:
        found = re.search(rf"(\d+) {verb}", out)
        return found is not None and int(found[1]) >= least(s)

    return check


def rows(s: Scene) -> int:
    return s.size


def files(s: Scene) -> int:
    return s.file_count


def beside(_: object, *words: object) -> list[object]:
    """For a command that does not name the content that makes it larger."""
    return list(words)


def new_table(s: Scene) -> Path:
    (file := s.disk / f"{fresh()}.csv").write_text(s.table())
    return file


def exported(s: Scene, path: str, ending: str) -> Path:
    s.command("export", path, target := s.disk / f"{fresh()}{ending}")
    return target


def tree(s: Scene) -> str:
    return s.items if s.is_wordpress else s.files


# fmt: off
CASES = [
    Command("serve, to its first answer", "items", lambda s: beside(s.items),
            lambda s, out: json.loads(out)["alive"]),
    Command("stdio, to its first answer", "items", lambda s: beside(s.items),
            lambda s, out: "serverInfo" in out,
            stdin=json.dumps(request("initialize", **HELLO)) + "\n"),
    Command("call get_content", "siblings",
            lambda s: [json.dumps({"contentId": child(s.items, 0)})],
            lambda s, out: json.loads(out)["displayName"] == "Item 0"),
    Command("tools", "", lambda s: ["--json"], lambda s, out: len(json.loads(out)) >= len(s.tools)),
    Command("openapi", "", lambda s: [], lambda s, out: json.loads(out)["paths"]),
    Command("connect", "", lambda s: ["claude-code"], lambda s, out: "mcpServers" in out),
    Command("completions", "", lambda s: ["bash"], lambda s, out: "complete " in out),
    Command("doctor", "changes", lambda s: beside(s.journal), lambda s, out: out.startswith("ok")),
    Command("upload", "tree", lambda s: [s.new_local_files(), s.new_folder()],
            counted("uploaded", files), once=True),
    Command("upload, unchanged", "tree", lambda s: s.uploaded, counted("unchanged", files)),
    Command("download", "tree", lambda s: [s.files, s.disk / fresh()], counted("downloaded", files)),
    Command("export, CSV", "rows", lambda s: [s.items, s.disk / f"{fresh()}.csv"],
            counted("exported", rows)),
    Command("export, Excel", "rows", lambda s: [s.items, s.disk / f"{fresh()}.xlsx"],
            counted("exported", rows)),
    Command("export, a tree", "tree", lambda s: [tree(s), s.disk / fresh()],
            counted("exported", files)),
    Command("import, CSV", "rows", lambda s: [new_table(s), s.new_list(), "--type", s.type],
            counted("changed", rows), once=True),
    Command("import, unchanged Excel", "rows", lambda s: [exported(s, s.items, ".xlsx"), s.items],
            counted("unchanged", rows)),
    Command("import, a tree", "tree",
            lambda s: [exported(s, tree(s), ""), s.new_list() if s.is_wordpress else s.new_folder()],
            counted("changed", files), once=True),
    Command("review", "steps", lambda s: beside(s.proposal), lambda s, out: s.proposal in out),
    Command("review show", "steps", lambda s: [s.proposal], lambda s, out: "DisplayName" in out),
    Command("review reject", "steps", lambda s: [s.new_change(propose=True), "--yes"],
            lambda s, out: "rejected" in out.lower(), once=True),
    Command("review approve", "steps", lambda s: [s.new_change(propose=True), "--yes"],
            lambda s, out: "applied" in out.lower(), once=True),
    Command("types apply", "types/10", lambda s: [s.new_types()[0]],
            counted("changes made", lambda s: s.size // 10), "sensenet", once=True),
    Command("types export", "types/10", lambda s: [*s.types[1], *s.types[0]],
            lambda s, out: all(name in out for name in s.types[1])),
    Command("openapi --types", "types/10", lambda s: [",".join(s.types[1][:20]), *s.types[0]],
            lambda s, out: f"{s.types[1][0]}Fields" in out),
]
# fmt: on
