"""The one tool of the Python peers."""

import os
from typing import Any

import httpx

FORM = ["Description", "DueDate", "Status", "Priority", "TaskCompletion", "AssignedTo"]
client = httpx.AsyncClient(base_url=os.environ["UPSTREAM"], trust_env=False)


async def get_content(contentId: str) -> dict[str, Any]:
    """Read one item."""
    reply = await client.get(f"/odata.svc/content({int(contentId)})?metadata=no")
    stored = reply.json()["d"]
    return {
        "id": stored["Id"],
        "path": stored["Path"],
        "type": stored["Type"],
        "displayName": stored["DisplayName"],
        "fields": {name: stored[name] for name in FORM},
    }
