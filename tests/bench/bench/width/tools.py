"""The cases of the tools. In each, `s` is the scene and `r` the reply."""

from collections.abc import Callable
from typing import Any

from .case import Case
from .scene import Scene, child, fresh, prose, steps

WAIT = {"waitSeconds": 600}
DRY = {"dryRun": True}


def is_written(_: Scene, reply: Any) -> bool:
    return bool(reply["changeId"]) and not reply["dryRun"]


def all_listed(s: Scene, reply: Any) -> bool:
    return bool(reply["total"] == s.size and reply["items"])


def changed(status: str, count: Callable[[Scene], int] = lambda s: s.size) -> Callable[..., bool]:
    return lambda s, r: bool(r["status"] == status and r["counts"]["changed"] == count(s))


def all_steps(s: Scene, reply: Any) -> bool:
    return bool(
        not reply["failed"] and len(reply["results"]) + reply.get("moreResults", 0) == s.size
    )


def first(s: Scene) -> dict[str, object]:
    return {"contentId": child(s.items, 0)}


def replacing(s: Scene) -> dict[str, object]:
    return {"select": {"under": s.edited}, "find": "Notes", "replace": f"Notes {fresh()}", **WAIT}


def importing(s: Scene) -> dict[str, object]:
    return {"parent": s.new_list(), "type": s.type, "csv": s.table(), **WAIT}


def publishing(s: Scene) -> dict[str, object]:
    item = s.new_item(s.crowd, **({} if s.is_wordpress else {"VersioningMode": "3"}))
    s.call("update_content", contentId=item, fields={"DisplayName": "Draft"})
    return {"contentId": item, "action": "publish"}


def restoring(s: Scene) -> dict[str, object]:
    item, version = s.history
    s.save(item, fresh())
    return {"contentId": item, "version": version}


def once_made(_: object, **arguments: object) -> dict[str, object]:
    """For a call that does not name the content that makes it larger."""
    return arguments


# fmt: off
CONTENT = [
    Case("get_content", "siblings", first, lambda s, r: r["displayName"] == "Item 0"),
    Case("get_content, references", "references/5", lambda s: {"contentId": s.referrer},
         lambda s, r: s.references.keys() <= r["fields"].keys() or r["cut"]),
    Case("GetSenseNetContentDetails", "siblings", first, lambda s, r: r["displayName"] == "Item 0"),
    Case("list_children", "children", lambda s: {"contentId": s.items}, all_listed),
    Case("list_children, sorted", "children",
         lambda s: {"contentId": s.items, "sort": f"-{s.number}", "fields": [s.text], "limit": 200},
         all_listed),
    Case("search_content, words", "hits", lambda s: {"under": s.items, "text": s.word}, all_listed),
    Case("search_content, values", "hits",
         lambda s: {"under": s.items, "type": s.type, "sort": "DisplayName",
                    "where": [{"field": s.text, "op": "not_empty"}]},
         all_listed),
    Case("find_text, fields", "items", lambda s: {"under": s.items, "find": f"r {s.size - 1}."},
         lambda s, r: len(r["matches"]) == 1, is_paged=True),
    Case("find_text, files", "items", lambda s: {"under": s.files, "find": fresh()},
         lambda s, r: r["matches"] == [] and not r.get("skipped"), once=True, is_paged=True),
    Case("find_text, one file", "bytes",
         lambda s: {"under": s.text_file, "find": s.word.upper(), "ignoreCase": True},
         lambda s, r: r["matches"]),
    Case("get_content_type", "items", lambda s: once_made(s.items, type=s.type),
         lambda s, r: r["fields"]),
    Case("list_content_types", "children", lambda s: {"parent": s.items}, lambda s, r: r["types"]),
    Case("read_file, a window", "bytes",
         lambda s: {"contentId": s.text_file, "offset": s.bytes // 2}, lambda s, r: r["text"]),
    Case("read_file, all bytes", "bytes",
         lambda s: {"contentId": s.text_file, "as": "bytes", "length": s.bytes},
         lambda s, r: r["base64"]),
    Case("read_file, Word", "bytes/10", lambda s: {"contentId": s.new_document()},
         lambda s, r: "0000001 says" in r["text"], once=True),
    Case("create_content", "siblings",
         lambda s: {**s.creations(s.crowd, 1)[0], "name": fresh()}, is_written),
    Case("update_content", "siblings", lambda s: s.updates()[0], is_written),
    Case("update_content, long text", "bytes/10",
         lambda s: {"contentId": s.new_item(**{s.text: prose(s.bytes // 10, fresh())}),
                    "fields": {s.text: prose(s.bytes // 10, fresh())}},
         is_written),
    Case("update_content, references", "references/5",
         lambda s: {"contentId": s.new_referrer(), "fields": s.references}, is_written),
    Case("write_file", "bytes",
         lambda s: {"path": f"{s.library}/{fresh()}.txt", "text": prose(s.bytes, s.word)},
         is_written),
    Case("write_file, an edit", "bytes",
         lambda s: {"path": s.new_text_file(), "edits": [{"find": "0000001 ", "replace": "One "}]},
         is_written, "replace_files", once=True),
    Case("copy_content", "tree", lambda s: {"contentId": s.tree(), "target": s.new_folder()},
         is_written, once=True),
    Case("move_content", "tree",
         lambda s: {"contentId": s.tree(),
                    "target": s.new_list() if s.is_wordpress else s.new_folder()},
         is_written),
    Case("delete_content", "tree", lambda s: {"contentId": s.deletable()}, is_written),
    Case("restore_content", "tree", lambda s: {"contentId": s.deleted()}, is_written),
    Case("list_trash", "deleted/5", lambda s: once_made(s.trash), lambda s, r: r["total"] >= s.few),
]

VERSIONS = [
    Case("list_versions", "versions/5", lambda s: {"contentId": s.history[0]},
         lambda s, r: r["total"] >= s.few),
    Case("diff_versions", "bytes/10",
         lambda s: {"contentId": s.long_text[0], "from": s.long_text[1]}, lambda s, r: r["diff"]),
    Case("restore_version", "versions/5", restoring, is_written),
    Case("change_state", "siblings", publishing, lambda s, r: r["item"]["state"] == "published"),
]

SETS = [
    Case("get_table", "rows", lambda s: {"select": {"under": s.items}, "limit": 1000},
         lambda s, r: r["total"] == s.size),
    Case("get_table, grouped", "rows",
         lambda s: {"select": {"under": s.items, "type": s.type}, "groupBy": [s.number]},
         lambda s, r: r["matched"] == s.size),
    Case("change_many, dry", "items", lambda s: s.retitling() | DRY, changed("planned")),
    Case("change_many", "items", lambda s: s.retitling() | WAIT, changed("applied"), once=True),
    Case("replace_text, dry", "items", lambda s: replacing(s) | DRY, changed("planned")),
    Case("replace_text", "items", replacing, changed("applied"), once=True),
    Case("import_rows, dry", "rows", lambda s: importing(s) | DRY, changed("planned")),
    Case("import_rows", "rows", importing, changed("applied"), once=True),
    Case("undo_changes", "changes/5",
         lambda s: {"since": "1 hour", "changeIds": s.new_changes(s.few), **WAIT},
         changed("applied", lambda s: s.few), once=True),
]

CHANGES = [
    Case("apply_changes, dry", "steps",
         lambda s: {"steps": steps("update_content", s.updates()), **DRY}, all_steps),
    Case("apply_changes", "steps", lambda s: {"steps": steps("update_content", s.updates())},
         all_steps, once=True),
    Case("get_change", "steps", lambda s: {"changeId": s.change},
         lambda s, r: r["stepCount"] == s.size),
    Case("undo_change", "steps", lambda s: {"changeId": s.new_change(), **WAIT},
         lambda s, r: all_steps(s, r) if "results" in r else changed("applied")(s, r), once=True),
    Case("cancel_change", "steps", lambda s: {"changeId": s.new_change(propose=True)},
         lambda s, r: r["status"] == "cancelled", once=True),
    Case("list_changes", "changes", lambda s: once_made(s.journal),
         lambda s, r: r["total"] >= s.size),
    Case("list_changes, of a folder", "changes", lambda s: {"under": s.journal},
         lambda s, r: r["total"] >= s.size),
    Case("list_changes, one batch", "steps",
         lambda s: {"under": s.items, "tool": "apply_changes"},
         lambda s, r: r["items"][0]["stepCount"] == s.size),
]

USERS = [
    Case("find_users", "users/5", lambda s: {} if s.is_wordpress else once_made(s.users, text=s.word),
         lambda s, r: r["total"] >= (1 if s.is_wordpress else s.few)),
    Case("find_users, of a group", "members/5", lambda s: {"group": s.group},
         lambda s, r: r["total"] == s.few, "user_management"),
    Case("get_user", "grants/5", lambda s: {"user": s.grantee},
         lambda s, r: len(r["grants"]) >= s.few or r["cut"], "user_management"),
    Case("create_user", "users/5", lambda s: once_made(s.users, **s.new_user()), is_written),
    Case("update_user", "users/5", lambda s: {"user": s.users[0], "fullName": fresh()}, is_written),
    Case("create_group", "users/5", lambda s: once_made(s.users, name=fresh()), is_written),
    Case("update_group", "members/5", lambda s: {"group": s.new_group(), "add": s.users},
         is_written),
    Case("get_permissions", "entries/5", lambda s: {"contentId": s.guarded},
         lambda s, r: len(r["entries"]) >= s.few or r["cut"]),
    Case("set_permissions", "entries/5",
         lambda s: {"contentId": s.guarded, "identity": s.new_group(), "allow": ["Open"]},
         is_written),
]

DOCS = [
    Case("ping", "", lambda s: {}, lambda s, r: r["alive"]),
    Case("server_info", "", lambda s: {}, lambda s, r: r["backend"] == s.backend),
    Case("get_doc", "", lambda s: {"page": "writes"}, lambda s, r: r["text"]),
    Case("search_docs", "", lambda s: {"query": "undo a change"}, lambda s, r: r["results"]),
]

PACKS = [
    Case("validate_manifest", "files/5",
         lambda s: {"content": (s.local_pack / "ayaiay.yaml").read_text()},
         lambda s, r: r["valid"], "folders"),
    Case("publish_pack", "files/5",
         lambda s: once_made(s.pack, path=str(s.new_local_pack(s.few)), publisher="bench"),
         lambda s, r: len(r["files"]) == s.few + 1, "folders", is_local=True),
    Case("get_pack_info", "versions/5", lambda s: {"pack": s.old_pack},
         lambda s, r: len(r["versions"]) == s.few, "folders"),
    Case("search_packs", "packs/5", lambda s: once_made(s.catalog, query=s.word),
         lambda s, r: r["total"] >= s.few, "folders"),
    Case("get_agent_content", "files/5", lambda s: {"pack": f"{s.pack}@latest", "agent": "agent"},
         lambda s, r: s.word in r["content"], "folders"),
    Case("get_instruction_content", "files/5",
         lambda s: {"pack": f"{s.pack}@latest", "instruction": "rule"},
         lambda s, r: s.word in r["content"], "folders"),
    Case("get_prompt_template", "files/5", lambda s: {"pack": f"{s.pack}@latest", "prompt": "p1"},
         lambda s, r: s.word in r["template"], "folders"),
    Case("install_pack", "files/5", lambda s: {"pack": s.uninstalled()},
         lambda s, r: r["changed"], "folders", once=True),
    Case("update_pack", "files/5", lambda s: {"pack": s.installed()},
         lambda s, r: r["version"] == "1.1.0", "folders", once=True),
    Case("uninstall_pack", "files/5", lambda s: {"pack": s.installed()},
         lambda s, r: r["changed"], "folders", once=True),
    Case("list_installed", "packs/5", lambda s: once_made(s.installed_catalog),
         lambda s, r: len(r["packs"]) >= s.few or r["cut"], "folders"),
]
# fmt: on

CASES = [*CONTENT, *VERSIONS, *SETS, *CHANGES, *USERS, *DOCS, *PACKS]
