"""Proposals through the official MCP clients, and their elicitation."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from conftest import BINARY, run, run_typescript

ACTIONS = ["accept", "decline", "cancel"]
REVISIONS = {"2026-07-28": "auto", "2025-11-25": "legacy"}


def folder(name):
    return {"parent": "/Root/Content", "type": "Folder", "name": name}


def exists(bridge, name):
    item = {"contentId": f"/Root/Content/{name}"}
    return bridge.http.post("/mcp/tools/get_content", json=item).is_success


def assert_each_action_had_its_effect(bridge):
    changes = bridge.http.post("/mcp/tools/list_changes").json()["items"]
    assert [change["status"] for change in changes] == ["proposed", "rejected", "applied"]
    assert [exists(bridge, action) for action in ACTIONS] == [True, False, False]


def create_folders(bridge, transport, revision, names):
    """Gives the results, and the questions. Each question gets the next of ACTIONS."""
    shown = []
    transports = {
        "http": lambda: streamable_http_client(f"{bridge.url}/mcp"),
        "sse": lambda: sse_client(f"{bridge.url}/mcp/sse", timeout=120),
        "stdio": lambda: StdioServerParameters(
            command=str(BINARY), args=["stdio"], env=bridge.settings
        ),
    }

    async def answer(_context, params):
        shown.append(params.message)
        action = ACTIONS[len(shown) - 1]
        return ElicitResult(action=action, content={} if action == "accept" else None)

    async def connect():
        mode = REVISIONS[revision]
        async with Client(
            transports[transport](), mode=mode, elicitation_callback=answer
        ) as client:
            assert client.protocol_version == revision
            return [await client.call_tool("create_content", folder(name)) for name in names]

    return asyncio.run(connect()), shown


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_proposing_client_is_never_asked(start_bridge, revision):
    bridge = start_bridge(LOCAL__WRITES="propose")
    [result], shown = create_folders(bridge, "http", revision, ["New"])
    assert (result.structured_content["status"], shown) == ("proposed", [])
    assert not exists(bridge, "New")
    change_id = result.structured_content["changeId"]
    run(BINARY, "review", "approve", change_id, "--yes", **bridge.settings)
    assert exists(bridge, "New")


@pytest.mark.parametrize("transport", ["http", "sse", "stdio"])
@pytest.mark.parametrize("revision", REVISIONS)
def test_python_confirms(start_bridge, transport, revision):
    bridge = start_bridge(LOCAL__WRITES="confirm")
    results, shown = create_folders(bridge, transport, revision, ACTIONS)
    assert [result.is_error for result in results] == [False, True, False]
    assert "/Root/Content/accept" in shown[0]
    assert_each_action_had_its_effect(bridge)


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"v1 {transport}" for transport in ["http", "sse", "websocket", "stdio"]),
        *(
            f"v2 {transport} {revision}"
            for transport in ["http", "stdio"]
            for revision in REVISIONS
        ),
    ],
)
def test_typescript_confirms(start_bridge, arguments):
    bridge = start_bridge(LOCAL__WRITES="confirm")
    run_typescript("confirm", bridge, *arguments.split())
    assert_each_action_had_its_effect(bridge)
