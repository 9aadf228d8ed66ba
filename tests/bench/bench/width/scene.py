"""A running bridge, and the content that the cases work on. Each piece is made when first used."""

import io
import json
import os
import tempfile
import uuid
import zipfile
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ..distance import Distance
from ..processes import TARGET, Server, bridge
from .doors import Door, Http, command, stdio

SETTINGS = {
    "LOCAL__ROLE": "admin",
    "TOOLSETS": "content,versions,changes,sets,users,docs,packs",
    "LIMITS__BATCH_STEPS": "5000",
    "LIMITS__UNCONFIRMED_ITEMS": "5000",
}
WORD_FILE = {
    "_rels/.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/'
    'relationships"><Relationship Id="a" Target="word/document.xml" Type="http://schemas.'
    'openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>',
    "word/document.xml": '<w:document xmlns:w="http://schemas.openxmlformats.org/'
    'wordprocessingml/2006/main"><w:body>BODY</w:body></w:document>',
}

Arguments = Mapping[str, object]


def fresh() -> str:
    """A word that is a valid name on every backend."""
    return f"w{uuid.uuid4().hex[:12]}"


def steps(tool: str, each: Iterable[Arguments]) -> list[Arguments]:
    return [{"tool": tool, "arguments": arguments} for arguments in each]


def child(parent: str, n: int) -> str:
    """The path of an item in a filled list. No two share a name, which WordPress would look up."""
    return f"{parent}/{parent.rsplit('/', 1)[1]}-{n}"


def prose(size: int, word: str) -> str:
    """About `size` bytes, in lines that all differ. Every hundredth has the word."""
    lines = (f"{n:07} says {word if n % 100 == 0 else 'what it says'}" for n in range(size // 50))
    return "".join(f"{line:49}\n" for line in lines).strip()


class Scene:
    def __init__(
        self,
        backend: str,
        size: int,
        scale: int,
        distance: Distance | None,
        server: Server,
        local: tuple[Door, int],
        disk: Path,
    ) -> None:
        self.backend, self.distance, self.server, self.disk = backend, distance, server, disk
        # `few` is for what is slow to make, or has a limit of its own.
        self.size, self.few, self.bytes = size, size // 5, scale * 500_000
        self.rest, (self.stdio, self.stdio_id) = Http(server).rest, local
        self.is_wordpress = backend == "wordpress"
        self.type, self.text = ("Page", "Body") if self.is_wordpress else ("Task", "Description")
        self.number = "MenuOrder" if self.is_wordpress else "TaskCompletion"
        self.word = fresh()
        with closing(server.connect()) as connection:
            connection.request("GET", "/mcp/tools")
            self.tools = {tool["name"] for tool in json.load(connection.getresponse())}
        self.capabilities: list[str] = self.call("server_info")["capabilities"]
        # So that no case pays for reading the content types.
        for door in self.rest, self.stdio:
            door("get_content_type", {"type": self.type})

    def call(self, tool: str, /, **arguments: object) -> Any:
        return self.rest(tool, arguments)

    def command(self, *words: object, stdin: str = "") -> str:
        return command(self.server, *words, stdin=stdin)

    def batch(self, tool: str, each: Iterable[Arguments]) -> list[str]:
        """Gives the items' paths."""
        results = self.call("apply_changes", steps=steps(tool, each))["results"]
        return [result["item"]["path"] for result in results]

    def make(self, parent: str, type_name: str, **fields: object) -> str:
        made = self.call(
            "create_content", parent=parent, type=type_name, name=fresh(), fields=fields
        )
        return str(made["item"]["path"])

    @cached_property
    def home(self) -> str:
        if self.is_wordpress:
            return self.new_page("/Root/Content/Pages")
        return self.make("/Root/Content", "Workspace")

    def new_page(self, parent: str) -> str:
        """It is published, as a page with children usually is."""
        page = self.make(parent, "Page", DisplayName="List")
        self.call("change_state", contentId=page, action="publish")
        return page

    def new_list(self) -> str:
        return self.new_page(self.home) if self.is_wordpress else self.make(self.home, "TaskList")

    def new_item(self, parent: str | None = None, /, **fields: object) -> str:
        return self.make(parent or self.spare, self.type, DisplayName="Item", **fields)

    def creations(self, parent: str, count: int) -> list[Arguments]:
        def fields(n: int) -> Arguments:
            text = f"Notes on {self.word}, number {n}."
            return {"DisplayName": f"Item {n}", self.text: text, self.number: n % 7}

        common = {"parent": parent, "type": self.type}
        names = (child(parent, n).rsplit("/", 1)[1] for n in range(count))
        return [{**common, "name": name, "fields": fields(n)} for n, name in enumerate(names)]

    def filled(self, count: int) -> str:
        self.batch("create_content", self.creations(parent := self.new_list(), count))
        return parent

    @cached_property
    def spare(self) -> str:
        return self.new_list()

    @cached_property
    def items(self) -> str:
        """A list of `size` items, which are only read."""
        return self.filled(self.size)

    @cached_property
    def edited(self) -> str:
        """A list of `size` items, which cases change and add none to."""
        return self.filled(self.size)

    @cached_property
    def crowd(self) -> str:
        """A list that cases add to."""
        return self.filled(self.size)

    def retitling(self) -> dict[str, object]:
        """The arguments of a `change_many`."""
        arguments = {"fields": {"DisplayName": fresh()}}
        select = {"under": self.edited, "type": self.type}
        return {"select": select, "tool": "update_content", "arguments": arguments}

    def updates(self) -> list[Arguments]:
        paths = (child(self.edited, n) for n in range(self.size))
        return [{"contentId": path, "fields": {"DisplayName": fresh()}} for path in paths]

    def new_change(self, **options: object) -> str:
        # Over stdio, since `call` takes the 202 of a proposal for a failure.
        change = self.stdio("change_many", {**self.retitling(), "waitSeconds": 600, **options})
        return str(change["changeId"])

    @cached_property
    def proposal(self) -> str:
        return self.new_change(propose=True)

    @cached_property
    def change(self) -> str:
        return self.new_change()

    def new_changes(self, count: int) -> list[str]:
        """Each is an edit to another item."""
        return [self.rest("update_content", it)["changeId"] for it in self.updates()[:count]]

    @cached_property
    def journal(self) -> str:
        """The list in which `size` changes were made."""
        self.new_changes(self.size)
        return self.edited

    @cached_property
    def trash(self) -> str:
        """The list from which `few` items went to the trash."""
        parent = self.filled(self.few)
        self.batch("delete_content", ({"contentId": child(parent, n)} for n in range(self.few)))
        return parent

    def table(self) -> str:
        rows = (f"{fresh()},Row {n},Notes on row {n},{n % 7}\n" for n in range(self.size))
        return f"Name,DisplayName,{self.text},{self.number}\n{''.join(rows)}"

    def new_versioned(self) -> str:
        return self.new_item(**({} if self.is_wordpress else {"VersioningMode": "3"}))

    def save(self, item: str, text: str) -> str:
        """Gives the version that this makes."""
        saved = self.call("update_content", contentId=item, fields={self.text: text})["item"]
        if self.is_wordpress:
            saved = self.call("list_versions", contentId=item, limit=2)["items"][1]
        return str(saved["version"])

    @cached_property
    def history(self) -> tuple[str, str]:
        """An item with over `few` versions, and the first of them."""
        item = self.new_versioned()
        versions = [self.save(item, fresh()) for _ in range(self.few)]
        return item, versions[0]

    @cached_property
    def long_text(self) -> tuple[str, str]:
        """An item with a tenth of `bytes` in a field, and a version that differs here and there."""
        item = self.new_versioned()
        versions = [self.save(item, prose(self.bytes // 10, fresh())) for _ in range(2)]
        return item, versions[0]

    @cached_property
    def library(self) -> str:
        return (
            "/Root/Content/Media" if self.is_wordpress else self.make(self.home, "DocumentLibrary")
        )

    def new_folder(self) -> str:
        return self.library if self.is_wordpress else self.make(self.library, "Folder")

    def new_file(self, ending: str, content: bytes) -> str:
        path, encoded = f"{self.library}/{fresh()}.{ending}", b64encode(content).decode()
        return str(self.call("write_file", path=path, base64=encoded)["item"]["path"])

    def new_text_file(self) -> str:
        return self.new_file("txt", prose(self.bytes, self.word).encode())

    @cached_property
    def text_file(self) -> str:
        return self.new_text_file()

    def new_document(self) -> str:
        lines, packed = prose(self.bytes // 10, fresh()).splitlines(), io.BytesIO()
        body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, xml in WORD_FILE.items():
                archive.writestr(name, xml.replace("BODY", body))
        return self.new_file("docx", packed.getvalue())

    def new_local_files(self) -> Path:
        """With its folders and itself, `size` items. WordPress has no folders, so there files."""
        top = self.disk / fresh()
        for n in range(self.size):
            folder = top if self.is_wordpress or n < 10 else top / f"part-{n // 10}"
            folder.mkdir(exist_ok=True)
            if n % 10 or self.is_wordpress:
                (folder / f"{fresh()}.txt").write_text(f"{self.word} {prose(1000, fresh())}")
        return top

    @cached_property
    def file_count(self) -> int:
        return self.size if self.is_wordpress else self.size // 10 * 9

    @cached_property
    def uploaded(self) -> tuple[Path, str]:
        local, folder = self.new_local_files(), self.new_folder()
        self.command("upload", local, folder)
        return local, folder

    @property
    def files(self) -> str:
        return self.uploaded[1]

    @cached_property
    def tree_id(self) -> str:
        """A tree of `size` items that is moved about. On WordPress, a page with that many."""
        if self.is_wordpress:
            top = self.filled(self.size)
        else:
            self.command("upload", self.new_local_files(), top := self.new_folder())
        return str(self.call("get_content", contentId=top)["id"])

    def tree(self) -> str:
        """Its id, once it is out of the trash."""
        try:
            self.call("get_content", contentId=self.tree_id)
        except RuntimeError:
            self.call("restore_content", contentId=self.tree_id)
        return self.tree_id

    def deletable(self) -> str:
        """WordPress deletes no page with children, so there it is one among many."""
        if self.is_wordpress:
            return str(self.call("get_content", contentId=self.new_item(self.crowd))["id"])
        return self.tree()

    def deleted(self) -> str:
        self.call("delete_content", contentId=(item := self.deletable()))
        return item

    def new_user(self) -> Arguments:
        name = f"{self.word}{fresh()}"
        return {"loginName": name, "email": f"{name}@example.com", "fullName": name}

    @cached_property
    def users(self) -> list[str]:
        return self.batch("create_user", (self.new_user() for _ in range(self.few)))

    def new_group(self) -> str:
        return str(self.call("create_group", name=fresh())["item"]["path"])

    @cached_property
    def group(self) -> str:
        self.call("update_group", group=(group := self.new_group()), add=self.users)
        return group

    @cached_property
    def references(self) -> Arguments:
        """A field with `few` references."""
        if not self.is_wordpress:
            return {"AssignedTo": self.users}
        tag = {"parent": "/Root/Content/Taxonomies/Tags", "type": "Tag"}
        names = [fresh() for _ in range(self.few)]
        each = ({**tag, "name": name, "fields": {"DisplayName": name}} for name in names)
        return {"Tags": self.batch("create_content", each)}

    def new_referrer(self, **fields: object) -> str:
        if self.is_wordpress:
            return self.make("/Root/Content/Posts", "Post", DisplayName="Post", **fields)
        return self.new_item(**fields)

    @cached_property
    def referrer(self) -> str:
        return self.new_referrer(**self.references)

    @cached_property
    def guarded(self) -> str:
        """An item with `few` permission entries."""
        entry = {"contentId": (item := self.new_item()), "allow": ["Open"]}
        self.batch("set_permissions", ({**entry, "identity": user} for user in self.users))
        return item

    @cached_property
    def grantee(self) -> str:
        """A user who is granted something on `few` items."""
        user, parent = self.batch("create_user", [self.new_user()])[0], self.filled(self.few)
        entry = {"identity": user, "allow": ["Open"]}
        each = ({**entry, "contentId": child(parent, n)} for n in range(self.few))
        self.batch("set_permissions", each)
        return user

    def new_local_pack(self, prompts: int) -> Path:
        (top := self.disk / fresh()).mkdir()
        for n in range(prompts):
            (top / f"part-{n // 2}").mkdir(exist_ok=True)
            (top / f"part-{n // 2}/{n}.md").write_text(f"Say {self.word}.")
        spec = {
            "agents": [{"name": "agent", "instructions": "part-0/0.md"}],
            "instructions": [{"name": "rule", "path": "part-0/0.md"}],
            "prompts": [{"name": f"p{n}", "path": f"part-{n // 2}/{n}.md"} for n in range(prompts)],
        }
        about = {"name": top.name, "version": "1.0.0", "description": self.word}
        manifest = {"apiVersion": "v1", "kind": "Pack", "metadata": about, "spec": spec}
        (top / "ayaiay.yaml").write_text(json.dumps(manifest, indent=1))
        return top

    def publish(self, local: Path, versions: int = 1) -> str:
        for n in range(versions):
            given = {"path": str(local), "publisher": "bench", "version": f"1.{n}.0"}
            self.stdio("publish_pack", given)
        return f"bench/{local.name}"

    @cached_property
    def local_pack(self) -> Path:
        return self.new_local_pack(self.few)

    @cached_property
    def pack(self) -> str:
        """It has `few` files, and two versions."""
        return self.publish(self.local_pack, 2)

    @cached_property
    def old_pack(self) -> str:
        return self.publish(self.new_local_pack(1), self.few)

    @cached_property
    def catalog(self) -> list[str]:
        return [self.publish(self.new_local_pack(1)) for _ in range(self.few)]

    @cached_property
    def installed_catalog(self) -> list[Any]:
        return [self.call("install_pack", pack=pack) for pack in self.catalog]

    def installed(self) -> str:
        self.call("install_pack", pack=f"{self.pack}@1.0.0")
        return self.pack

    def uninstalled(self) -> str:
        self.call("uninstall_pack", pack=self.installed())
        return self.pack

    def new_types(self) -> tuple[Path, list[str]]:
        """A file with a type for each ten of `size`."""
        names, file = (
            [fresh().title() for _ in range(self.size // 10)],
            self.disk / f"{fresh()}.toml",
        )
        each = (f'[types.{it}.fields]\n{it}Code = {{ kind = "short_text" }}\n' for it in names)
        file.write_text("".join(each))
        return file, names

    @cached_property
    def types(self) -> tuple[list[object], list[str]]:
        """The flags with which a command finds some types, and their names."""
        if self.is_wordpress:
            return [], ["Post", "Page"]
        file, names = self.new_types()
        if self.backend == "sensenet":
            self.command("types", "apply", file)
            return [], names
        (settings := self.disk / "settings.toml").write_text(f'embedded.types_file = "{file.name}"')
        return ["--config", settings], names


@contextmanager
def scene(backend: str, size: int, scale: int, distance: Distance | None) -> Iterator[Scene]:
    settings = {**SETTINGS, "PACKS__CATALOG": f"/Root/Content/{fresh()}"}
    if distance:
        prefix = backend.upper()
        settings[f"{prefix}__URL"] = f"http://127.0.0.1:{distance.port}"
        settings[f"{prefix}__API_KEY"] = os.environ[f"{prefix}_API_KEY"]
    with bridge(settings=settings) as server, tempfile.TemporaryDirectory(dir=TARGET) as disk:
        server.connect().close()
        with stdio(server) as local:
            yield Scene(backend, size, scale, distance, server, local, Path(disk))
