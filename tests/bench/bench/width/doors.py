"""Each way to call a tool, as a function that gives its result and raises if the call fails."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from websockets.sync.client import connect
from websockets.typing import Subprotocol

from ..processes import MEASURED_CORE, RELEASE, Server, post
from ..wordpress import Client

Door = Callable[[str, Mapping[str, object]], Any]

PROGRAM = ["taskset", "--cpu-list", str(MEASURED_CORE), str(RELEASE / "cms-bridge")]
VERSION = "2025-06-18"
HELLO = {
    "protocolVersion": VERSION,
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}

# For each API: a turn with one call, and where the answer to it has the result.
MODEL_APIS: dict[str, tuple[Callable[[str, object], object], Callable[[Any], Any]]] = {
    "openai": (
        lambda tool, given: {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": json.dumps(given)}}],
        },
        lambda answer: json.loads(answer["content"]),
    ),
    "openai-responses": (
        lambda tool, given: [
            {"type": "function_call", "call_id": "1", "name": tool, "arguments": json.dumps(given)}
        ],
        lambda answer: json.loads(answer["output"]),
    ),
    "anthropic": (
        lambda tool, given: {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "1", "name": tool, "input": given}],
        },
        lambda answer: json.loads(answer["content"][0]["content"]),
    ),
    "gemini": (
        lambda tool, given: {
            "role": "model",
            "parts": [{"functionCall": {"name": tool, "args": given}}],
        },
        lambda answer: next(iter(answer["parts"][0]["functionResponse"]["response"].values())),
    ),
}


class Http:
    def __init__(self, server: Server) -> None:
        self.connection, self.used_at = server.connect(), time.perf_counter()

    def close_if_idle(self) -> None:
        """Before the server does. The next request opens the connection again."""
        if time.perf_counter() - self.used_at > 2:
            self.connection.close()
        self.used_at = time.perf_counter()

    def post(self, path: str, body: object) -> Any:
        self.close_if_idle()
        return json.loads(post(self.connection, path, body, {"MCP-Protocol-Version": VERSION}))

    def send(self, path: str, text: str) -> None:
        self.close_if_idle()
        self.connection.request("POST", path, text.encode())
        reply = self.connection.getresponse()
        if (answer := reply.read()) or reply.status != 202:
            raise RuntimeError(f"{path} gave {reply.status}: {answer!r}")

    def rest(self, tool: str, given: Mapping[str, object]) -> Any:
        return self.post(f"/mcp/tools/{tool}", given)

    def mcp(self, tool: str, given: Mapping[str, object]) -> Any:
        return result_in(self.post("/mcp", request("tools/call", name=tool, arguments=given)))

    def model_api(self, api: str, tool: str, given: Mapping[str, object]) -> Any:
        turn, find = MODEL_APIS[api]
        result = find(self.post(f"/mcp/tool-calls?format={api}", turn(tool, given))[0])
        if {"code", "detail"} <= result.keys():
            raise RuntimeError(f"{tool} gave {result}")
        return result


def request(method: str, /, **params: object) -> dict[str, object]:
    return {
        "jsonrpc": "2.0",
        "id": time.monotonic_ns() % 10**15,
        "method": method,
        "params": params,
    }


def result_in(answer: Any) -> Any:
    if "error" in answer or answer["result"].get("isError"):
        raise RuntimeError(f"the call gave {answer}")
    return json.loads(answer["result"]["content"][0]["text"])


def session(send: Callable[[str], object], receive: Callable[[], str | bytes]) -> Door:
    def ask(method: str, /, **params: object) -> Any:
        send(json.dumps(request(method, **params)))
        return json.loads(receive())

    ask("initialize", **HELLO)
    send(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
    return lambda tool, given: result_in(ask("tools/call", name=tool, arguments=given))


def command(server: Server, *words: object, stdin: str = "") -> str:
    """Runs beside the server, with its settings and its data folder."""
    line, environment = [*PROGRAM, *map(str, words)], server.process.environ()
    done = subprocess.run(
        line, env=environment, input=stdin, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{words} gave {done.stderr} {done.stdout}")
    return done.stdout


def call_command(server: Server, tool: str, given: Mapping[str, object]) -> Any:
    return json.loads(command(server, "call", tool, "-", stdin=json.dumps(given)))


@contextmanager
def stdio(server: Server) -> Iterator[tuple[Door, int]]:
    """Also gives the id of its process."""
    client = Client([*PROGRAM, "stdio"], server.process.environ())
    try:
        yield lambda tool, given: json.loads(client.call(tool, **given)), client.process.pid
    finally:
        client.process.kill()
        client.process.wait()


@contextmanager
def every_door(server: Server, over_stdio: Door) -> Iterator[dict[str, Door]]:
    http, address = Http(server), f"ws://127.0.0.1:{server.port}/mcp/ws"
    with (
        closing(server.connect()) as stream,
        connect(address, subprotocols=[Subprotocol("mcp")], max_size=None, proxy=None) as socket,
    ):
        stream.request("GET", "/mcp/sse")
        events = (line[6:] for line in stream.getresponse() if line.startswith(b"data: "))
        endpoint = next(events).decode().strip()
        yield {
            "REST": http.rest,
            "`/mcp`": http.mcp,
            "stdio": over_stdio,
            "SSE": session(partial(http.send, endpoint), lambda: next(events)),
            "WebSocket": session(socket.send, socket.recv),
            **{f"`{api}`": partial(http.model_api, api) for api in MODEL_APIS},
            "`call`": partial(call_command, server),
        }
