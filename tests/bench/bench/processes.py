"""Starts servers on loopback. The one that is measured has a core to itself."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).resolve().parent.parent
TARGET = HERE.parent.parent / "target"
RELEASE = TARGET / "release"
MEASURED_CORE, OTHER_CORE = sorted(os.sched_getaffinity(0))[:2]
os.sched_setaffinity(0, {OTHER_CORE})

# All that the benchmark changes of the bridge's defaults.
BRIDGE_SETTINGS = {"SERVER__WORKERS": "1", "LIMITS__CALLS_PER_SECOND": "0", "LOG__LEVEL": "warn"}


@dataclass
class Server:
    process: psutil.Process
    port: int
    started_at: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(each.cpu_times().user + each.cpu_times().system for each in self.family())

    def peak_megabytes(self) -> float:
        statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in self.family())
        return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) * 1024 / 1e6

    def connect(self) -> HTTPConnection:
        """Waits until the server listens."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=600)
        deadline = time.perf_counter() + 120
        while time.perf_counter() < deadline:
            with suppress(ConnectionRefusedError):
                connection.connect()
                return connection
            time.sleep(0.001)
        raise TimeoutError(f"nothing listens on port {self.port}")


def post(connection: HTTPConnection, path: str, body: object, headers: Mapping[str, str]) -> str:
    connection.request("POST", path, json.dumps(body).encode(), headers)
    reply = connection.getresponse()
    text = reply.read().decode()
    if reply.status != 200:
        raise RuntimeError(f"{path} gave {reply.status}: {text}")
    return text


def call(connection: HTTPConnection, tool: str, /, **arguments: object) -> Any:
    return json.loads(post(connection, f"/mcp/tools/{tool}", arguments, {}))


@contextmanager
def serve(
    command: Sequence[object], environment: Mapping[str, str], core: int = MEASURED_CORE
) -> Iterator[Server]:
    """`PORT` in the command stands for a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(port if word == "PORT" else word) for word in command]
    started_at = time.perf_counter()
    process = psutil.Popen(
        ["taskset", "--cpu-list", str(core), *words],
        env={"PATH": os.environ["PATH"], **environment},
        stdout=subprocess.DEVNULL,
    )
    server = Server(process, port, started_at)
    try:
        yield server
    finally:
        for each in server.family():
            each.kill()
        process.wait()


@contextmanager
def upstream(delay_milliseconds: int = 0) -> Iterator[Server]:
    with serve([RELEASE / "upstream", "PORT", delay_milliseconds], {}, OTHER_CORE) as server:
        server.connect().close()
        yield server


@contextmanager
def bridge(
    sensenet_url: str | None = None, api_key: str = "key", settings: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """With a fresh data folder on the project's disk, since /tmp may be in memory."""
    with tempfile.TemporaryDirectory(dir=TARGET) as data_dir:
        settings = {**BRIDGE_SETTINGS, **(settings or {}), "DATA_DIR": data_dir}
        if sensenet_url:
            settings |= {"SENSENET__URL": sensenet_url, "SENSENET__API_KEY": api_key}
        environment = {f"CMS_BRIDGE_{name}": value for name, value in settings.items()}
        with serve([RELEASE / "cms-bridge", "--port", "PORT"], environment) as server:
            yield server


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [head, ["---"] * len(head), *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)
