"""The commands that move content: files beside a plain script on sensenet, and a large table."""

import os
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from .batches import IN_FLIGHT, MILLISECONDS
from .distance import Distance
from .processes import RELEASE, TARGET, print_table

FILES, FOLDERS, SIZES = 1000, 20, [10_000, 100_000]


def command(folder: Path, settings: Mapping[str, str], *words: object) -> float:
    """Gives its peak memory in megabytes."""
    settings = {**settings, "DATA_DIR": str(folder / "data")}
    environment = {f"CMS_BRIDGE_{name}": value for name, value in settings.items()}
    line = ["/usr/bin/time", "--format", "%M", RELEASE / "cms-bridge", *words]
    done = subprocess.run(
        [str(word) for word in line], env=environment, capture_output=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{words} gave {done.stderr[:2000]!r}")
    return int(done.stderr.split()[-1]) * 1024 / 1e6


def script(distance: Distance, local: Path, name: str, in_flight: int) -> None:
    """Makes the folders and sends the files, with no checks at all."""
    idle = [HTTPConnection("127.0.0.1", distance.port) for _ in range(in_flight)]

    def post(folder: str, action: str, body: bytes, media_type: str) -> None:
        (parent, last), connection = folder.rsplit("/", 1), idle.pop()
        url = f"/odata.svc{parent}('{last}'){action}?metadata=no&$select=Id"
        headers = {"apikey": os.environ["SENSENET_API_KEY"], "Content-Type": media_type}
        connection.request("POST", url, body, headers)
        if b'"Id"' not in (answer := connection.getresponse().read()):
            raise RuntimeError(f"{url} gave {answer!r}")
        idle.append(connection)

    def make(parent: str, type_name: str, child: str) -> None:
        body = f'{{"__ContentType": "{type_name}", "Name": "{child}"}}'
        post(parent, "", body.encode(), "application/json")

    def send(file: Path) -> None:
        start = '--mark\r\nContent-Disposition: form-data; name="'
        form = f'{start}FileName"\r\n\r\n{file.name}\r\n'
        form += f'{start}ChunkToken"\r\n\r\n0*0*False*False\r\n'
        form += f'{start}files[]"; filename="{file.name}"\r\n\r\n'
        body = form.encode() + file.read_bytes() + b"\r\n--mark--\r\n"
        folder = f"/Root/Content/{name}/{file.parent.name}"
        post(folder, "/Upload", body, "multipart/form-data; boundary=mark")

    make("/Root/Content", "DocumentLibrary", name)
    for folder in local.iterdir():
        make(f"/Root/Content/{name}", "Folder", folder.name)
    with ThreadPoolExecutor(in_flight) as pool:
        list(pool.map(send, sorted(local.glob("*/*"))))


def files(folder: Path) -> None:
    distance, words = Distance(os.environ["SENSENET_URL"], MILLISECONDS), random.Random(17)
    url, key = f"http://127.0.0.1:{distance.port}", os.environ["SENSENET_API_KEY"]
    settings, local = {"SENSENET__URL": url, "SENSENET__API_KEY": key}, folder / "site"
    for index in range(FILES):
        file = local / f"part{index % FOLDERS}" / f"page{index}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"Line {words.random()}\n" for _ in range(words.randint(5, 160))))

    def timed(name: str, work: Callable[[], object]) -> list[str]:
        started, requests = time.perf_counter(), distance.requests
        work()
        each = (distance.requests - requests) / FILES
        return [name, f"{time.perf_counter() - started:.1f}", f"{each:.2f}"]

    one, several, own = (f"Bench{uuid.uuid4().hex}" for _ in range(3))
    target = f"/Root/Content/{own}"
    rows = [
        timed("Script, one by one", lambda: script(distance, local, one, 1)),
        timed(
            f"Script, {IN_FLIGHT} in flight", lambda: script(distance, local, several, IN_FLIGHT)
        ),
        timed("`upload`", lambda: command(folder, settings, "upload", local, target)),
        timed("`upload` again", lambda: command(folder, settings, "upload", local, target)),
        timed("`download`", lambda: command(folder, settings, "download", target, folder / "down")),
        timed("`export`", lambda: command(folder, settings, "export", target, folder / "tree")),
    ]
    print_table([f"{FILES:,} files", "Seconds", "Requests a file"], rows)


def table(folder: Path, size: int) -> list[list[str]]:
    tasks, new, rows = "/Root/Content/Team/Tasks", folder / "new.csv", []
    lines = (f"t{n},Task {n},Notes on the task {n},2027-03-01,{n % 100}\n" for n in range(size))
    new.write_text("Name,DisplayName,Description,DueDate,TaskCompletion\n" + "".join(lines))

    def timed(name: str, *words: object) -> None:
        started = time.perf_counter()
        megabytes = command(folder, {}, *words)
        rows.append([name, f"{size:,}", f"{time.perf_counter() - started:.1f}", f"{megabytes:.0f}"])

    timed("`import` of new rows", "import", new, tasks)
    for ending in ["csv", "xlsx", "jsonl"]:
        timed(f"`export` to {ending}", "export", tasks, folder / f"all.{ending}")
        timed(f"`import` of that {ending}", "import", folder / f"all.{ending}", tasks)
    return rows


def run() -> None:
    if "SENSENET_URL" in os.environ:
        with tempfile.TemporaryDirectory(dir=TARGET) as folder:
            files(Path(folder))
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory(dir=TARGET) as folder:
            rows += table(Path(folder), size)
    print_table(["Embedded", "Rows", "Seconds", "Peak MB"], rows)
