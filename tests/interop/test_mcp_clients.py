"""The official MCP clients, over each transport that they have."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import PromptReference

from conftest import BINARY, TOKEN, run_typescript


@pytest.mark.parametrize("transport", ["http", "sse", "stdio"])
def test_typescript_v1(guarded_bridge, transport):
    assert "toured" in run_typescript("mcp-v1", guarded_bridge, transport)


def test_typescript_v1_over_websocket(bridge):
    """This transport of the SDK can send no token."""
    assert "toured" in run_typescript("mcp-v1", bridge, "websocket")


@pytest.mark.parametrize(
    ("transport", "revision"),
    [
        ("http", "2026-07-28"),
        ("http", "2025-11-25"),
        ("sse", "2025-11-25"),
        ("stdio", "2026-07-28"),
        ("stdio", "2025-11-25"),
    ],
)
def test_typescript_v2(guarded_bridge, transport, revision):
    assert "toured" in run_typescript("mcp-v2", guarded_bridge, transport, revision)


@pytest.mark.parametrize("transport", ["http", "sse", "stdio"])
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_python(guarded_bridge, transport, mode, revision):
    url, headers = guarded_bridge.url, {"Authorization": f"Bearer {TOKEN}"}
    transports = {
        "http": lambda: streamable_http_client(
            f"{url}/mcp", http_client=httpx2.AsyncClient(headers=headers, timeout=120)
        ),
        "sse": lambda: sse_client(f"{url}/mcp/sse", headers=headers, timeout=120),
        "stdio": lambda: StdioServerParameters(
            command=str(BINARY), args=["stdio"], env=guarded_bridge.settings
        ),
    }

    async def connect():
        async with Client(transports[transport](), mode=mode, read_timeout_seconds=120) as client:
            assert client.protocol_version == revision
            assert "expectedRevision" in client.instructions
            await tour(client)

    asyncio.run(connect())


async def tour(client):
    """The client itself holds each result to its tool's output schema."""
    assert "get_content" in [tool.name for tool in (await client.list_tools()).tools]
    path = "/Root/Content/Toured"
    folder = {"parent": "/Root/Content", "type": "Folder", "name": "Toured"}
    progress = []

    async def note(done, total, _message):
        progress.append((done, total))

    other = folder | {"name": "Other"}
    steps = [{"tool": "create_content", "arguments": each} for each in (folder, other)]
    made = await client.call_tool("apply_changes", {"steps": steps}, progress_callback=note)
    assert made.structured_content["results"][0]["item"]["path"] == path
    taken = await client.call_tool("create_content", folder)
    assert taken.is_error
    assert json.loads(taken.content[0].text)["code"] == "conflict"
    assert progress[0] in [(1, 2), (2, 2)]
    with pytest.raises(MCPError, match="Did you mean get_content"):
        await client.call_tool("get_contents", {})

    resources = (await client.list_resources()).resources
    assert "cms://content/Root/Content" in [resource.uri for resource in resources]
    templates = (await client.list_resource_templates()).resource_templates
    assert "cms://types/{name}" in [template.uri_template for template in templates]
    item = await client.read_resource(f"cms://content{path}")
    assert json.loads(item.contents[0].text)["path"] == path

    assert "review-content" in [prompt.name for prompt in (await client.list_prompts()).prompts]
    prompt = await client.get_prompt("review-content", {"contentId": path})
    assert json.loads(prompt.messages[1].content.resource.text)["path"] == path
    reference = PromptReference(type="ref/prompt", name="review-content")
    completed = await client.complete(reference, {"name": "contentId", "value": path[:-2]})
    assert completed.completion.values == [path]
