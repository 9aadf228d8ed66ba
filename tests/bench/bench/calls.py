"""What one get_content costs in the bridge and in its peers."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from statistics import median

from . import chart
from .processes import HERE, RELEASE, TARGET, Server, bridge, post, print_table, serve, upstream

ROUNDS, SECONDS, CONNECTIONS = 5, 3, 32
ARGUMENTS = {"contentId": "1404"}
EXPECTED = "the pricing page and the support rota"
JSON = {"Content-Type": "application/json"}

# A call in the newest revision, which is stateless by design.
MCP_HEADERS = JSON | {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "get_content",
}
MCP_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
MCP_PARAMS = {"name": "get_content", "arguments": ARGUMENTS, "_meta": MCP_META}
MCP_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": MCP_PARAMS}


@dataclass
class Subject:
    name: str
    path: str
    start: Callable[[], AbstractContextManager[Server]]
    samples: dict[str, list[float]] = field(default_factory=dict)

    def request(self) -> tuple[object, dict[str, str]]:
        return (MCP_CALL, MCP_HEADERS) if self.path == "/mcp" else (ARGUMENTS, JSON)

    def note(self, **figures: float) -> None:
        for name, figure in figures.items():
            self.samples.setdefault(name, []).append(figure)

    def __getitem__(self, figure: str) -> float:
        return median(self.samples[figure])


def subjects(url: str) -> list[Subject]:
    peers, environment = HERE / "peers", {"UPSTREAM": url}
    typescript = ["node", peers / "typescript_sdk.js", "PORT", url]
    fastmcp = [TARGET / "bench/main/bin/python", peers / "fastmcp_server.py", "PORT"]
    mcpo = [TARGET / "bench/mcpo/bin/mcpo", "--host", "127.0.0.1", "--port", "PORT"]
    mcpo += ["--log-level", "WARNING", "--", TARGET / "bench/mcpo/bin/python"]
    return [
        Subject("floor", "/", lambda: serve([RELEASE / "floor", "PORT", url], {})),
        Subject("cms-bridge, REST", "/mcp/tools/get_content", lambda: bridge(url)),
        Subject("cms-bridge, /mcp", "/mcp", lambda: bridge(url)),
        Subject("Rust SDK, tuned", "/mcp", lambda: serve([RELEASE / "rust-sdk", "PORT", url], {})),
        Subject("Rust SDK", "/mcp", lambda: serve([RELEASE / "rust-sdk-plain", "PORT", url], {})),
        Subject("TypeScript SDK", "/mcp", lambda: serve(typescript, {})),
        Subject("FastMCP", "/mcp", lambda: serve(fastmcp, environment)),
        Subject(
            "mcpo", "/get_content", lambda: serve([*mcpo, peers / "stdio_server.py"], environment)
        ),
    ]


def first_answer(subject: Subject, server: Server) -> None:
    connection = server.connect()
    text = post(connection, subject.path, *subject.request())
    subject.note(start=(time.perf_counter() - server.started_at) * 1000)
    connection.close()
    reply = json.loads(text)
    item = reply["result"]["structuredContent"] if subject.path == "/mcp" else reply
    fields = item["d"] if subject.name == "floor" else item["fields"]
    if fields["TaskCompletion"] != 40 or EXPECTED not in fields["Description"]:
        raise RuntimeError(f"{subject.name} gave a wrong reply: {text}")


def load(subject: Subject, server: Server) -> dict[str, float]:
    body, headers = subject.request()
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "--timeout=10s"]
    command += [f"--header={name}: {value}" for name, value in headers.items()]
    command += [f"--script={HERE / 'bench/load.lua'}", server.url + subject.path]
    cpu_before = server.cpu_seconds()
    output = subprocess.check_output([*command, "--", json.dumps(body), EXPECTED], text=True)
    cpu = server.cpu_seconds() - cpu_before
    count, micros, p99, failed = map(float, output.splitlines()[-1].split())
    if failed:
        raise RuntimeError(f"{subject.name} failed {failed} of {count} calls")
    # Calls that were cut off at the end must not run into the next subject's turn.
    time.sleep(0.3)
    return {
        "cpu": cpu * 1e6 / count,
        "rate": count * 1e6 / micros,
        "p99": p99 / 1000,
        "busy": cpu * 1e8 / micros,
    }


def run() -> None:
    with upstream() as cms, ExitStack() as running:
        everyone = subjects(cms.url)
        for _ in range(2):
            for subject in everyone:
                with subject.start() as server:
                    first_answer(subject, server)
        servers = []
        for subject in everyone:
            servers.append(running.enter_context(subject.start()))
            first_answer(subject, servers[-1])
            load(subject, servers[-1])
        for _ in range(ROUNDS):
            for subject, server in zip(everyone, servers, strict=True):
                subject.note(**load(subject, server))
        for subject, server in zip(everyone, servers, strict=True):
            subject.note(memory=server.peak_megabytes())
    report(everyone)


def report(everyone: list[Subject]) -> None:
    columns = {
        "cpu": "CPU µs per call",
        "rate": "Calls/s",
        "busy": "Core busy, %",
        "p99": "p99 ms",
        "memory": "Peak MB",
        "start": "Start ms",
    }

    def cell(subject: Subject, figure: str) -> str:
        return f"{subject[figure]:,.{1 if figure == 'p99' else 0}f}"

    print_table(
        ["", *columns.values()],
        [[each.name, *(cell(each, name) for name in columns)] for each in everyone],
    )
    floor, rest, mcp, tuned, rust, typescript, _, mcpo = everyone
    ratios = {
        "CPU: REST to the floor": rest["cpu"] / floor["cpu"],
        "CPU: `/mcp` to the floor": mcp["cpu"] / floor["cpu"],
        "CPU: the tuned Rust SDK to `/mcp`": tuned["cpu"] / mcp["cpu"],
        "CPU: the Rust SDK to `/mcp`": rust["cpu"] / mcp["cpu"],
        "CPU: the TypeScript SDK to `/mcp`": typescript["cpu"] / mcp["cpu"],
        "CPU: mcpo to REST": mcpo["cpu"] / rest["cpu"],
        "Start: the TypeScript SDK to `/mcp`": typescript["start"] / mcp["start"],
    }
    print_table(["Ratio", ""], [[name, f"{ratio:.1f}×"] for name, ratio in ratios.items()])
    chart.draw({each.name: each["cpu"] for each in everyone}, TARGET / "bench/cpu.png")
