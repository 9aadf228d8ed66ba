"""Runs the examples of docs/clients.md, with only their addresses changed."""

import asyncio
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mcp import Client, StdioServerParameters

from conftest import BINARY, ROOT, run

SECTIONS = (ROOT / "docs/clients.md").read_text().split("\n## ")
EXAMPLES = {
    section.partition("\n")[0]: blocks
    for section in SECTIONS
    if (blocks := re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
}
SEARCH = {"name": "search_content", "arguments": '{"type": "Task"}'}


def paths_in(result):
    return "\n".join(item["path"] for item in json.loads(result)["items"])


def chat_completion(last):
    if last["role"] == "tool":
        turn = {"content": paths_in(last["content"])}
    else:
        turn = {"tool_calls": [{"id": "1", "type": "function", "function": SEARCH}]}
    return {"choices": [{"message": {"role": "assistant", **turn}}]}


def response(last):
    if last.get("type") != "function_call_output":
        return {"output": [{"type": "function_call", "call_id": "1", **SEARCH}]}
    text = {"type": "output_text", "text": paths_in(last["output"]), "annotations": []}
    return {"output": [{"type": "message", "role": "assistant", "content": [text]}]}


class Model(BaseHTTPRequestHandler):
    """It searches for tasks, and then answers with their paths."""

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/responses"):
            answer = response(sent["input"][-1])
        else:
            answer = chat_completion(sent["messages"][-1])
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def run_example(bridge, tmp_path):
    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever).start()
    model_url = f"http://127.0.0.1:{model.server_port}/v1"
    variables = bridge.settings | {
        "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}",
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": "unused",
    }

    def run_blocks(heading):
        for language, code in EXAMPLES[heading]:
            code = code.replace("http://127.0.0.1:8080", bridge.url)
            code = code.replace("http://127.0.0.1:11434/v1", model_url)
            interpreter = {"sh": ["sh", "-ec"], "python": ["python", "-c"]}[language]
            printed = run(*interpreter, code, cwd=tmp_path, **variables)
        return printed

    yield run_blocks
    model.shutdown()
    model.server_close()


LISTING_TASKS = [
    "A generated client",
    "A model API",
    "A chat completions API",
    "A question in the terminal",
]


def test_every_example_has_a_test():
    assert set(EXAMPLES) == {"A script", "Connect an MCP client", *LISTING_TASKS}


def test_a_script(run_example):
    write = json.loads(run_example("A script"))
    assert write["item"]["path"] == "/Root/Content/Reports"
    assert json.loads(run_example("A script"))["changeId"] == write["changeId"]


@pytest.mark.parametrize("heading", LISTING_TASKS)
def test_an_example_lists_the_tasks(bridge, run_example, heading):
    tasks = bridge.http.post("/mcp/tools/search_content", json={"type": "Task"}).json()["items"]
    assert tasks
    assert "\n".join(task["path"] for task in tasks) in run_example(heading)


def test_connect_an_mcp_client(run_example, tmp_path):
    run_example("Connect an MCP client")
    entry = json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]["cms-bridge"]

    async def ping():
        server = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=entry["env"]
        )
        async with Client(server) as client:
            return await client.call_tool("ping", {})

    assert asyncio.run(ping()).structured_content == {"alive": True}
