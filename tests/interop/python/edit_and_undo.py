"""A create, an edit, a stale edit and an undo, with what openapi-python-client generates.

Usage: edit_and_undo.py URL TOKEN
"""

import sys

from cms_bridge_client import AuthenticatedClient, models
from cms_bridge_client.api.bridge import get_tool_definitions, run_tool_calls
from cms_bridge_client.api.changes import undo_change
from cms_bridge_client.api.content import create_content, update_content

client = AuthenticatedClient(sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)

old = models.CreateContentArgumentsFields.from_dict({"DisplayName": "Old"})
folder = models.CreateContentArguments(
    parent="/Root/Content", type_="Folder", name="Typed", fields=old
)
created = create_content.sync(client=client, body=folder)
assert isinstance(created, models.Write), created
item: models.Item = created.item


def edit(title: str) -> models.Write | models.Problem | None:
    fields = models.UpdateContentArgumentsFields.from_dict({"DisplayName": title})
    body = models.UpdateContentArguments(
        content_id=item.path, expected_revision=item.revision, fields=fields
    )
    return update_content.sync(client=client, body=body)


edited = edit("New")
assert isinstance(edited, models.Write), edited
assert [(entry.before, entry.after) for entry in edited.diff] == [("Old", "New")]
assert isinstance(edited.change_id, str)

stale = edit("Late")
assert isinstance(stale, models.Problem), stale
assert stale.code is models.Code.STALE_REVISION

undone = undo_change.sync(
    client=client, body=models.UndoChangeArguments(change_id=edited.change_id)
)
assert isinstance(undone, models.UndoChangeResult), undone
assert isinstance(undone.results, list)
assert isinstance(undone.results[0], models.Write)
assert undone.results[0].item.display_name == "Old"

responses = models.ModelFormat.OPENAI_RESPONSES
tools = get_tool_definitions.sync(client=client, format_=responses, tools="ping")
assert isinstance(tools, list), tools
call = {"type": "function_call", "call_id": "1", "name": tools[0]["name"], "arguments": "{}"}
outputs = run_tool_calls.sync(
    client=client, format_=responses, body=[models.ModelObject.from_dict(call)]
)
assert isinstance(outputs, list), outputs
assert outputs[0]["output"] == '{"alive":true}'
print("undone")
