"""The four formats, held to the types in the vendors' own SDKs."""

import json
from collections.abc import Iterator

import anthropic.types as anthropic
import google.genai.types as gemini
import jsonschema
import openai.types.chat as chat
import openai.types.responses as responses
import pytest
from openai.lib._pydantic import _ensure_strict_json_schema
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import TypeAdapter

GOOD = {"contentId": "/Root/Content"}
BAD = {"contentId": "/Root/Content/Nothing"}


def check(kind, values):
    """Validation drops the keys that a type lacks, so all that went in must come out."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(member) for key, member in value.items()}
        # What is typed as an iterable is validated only as it is read.
        return [plain(entry) for entry in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[kind])
    assert values
    assert plain(adapter.validate_python(values)) == values


def definitions(bridge, api, **query):
    return (
        bridge.http.get("/mcp/tool-definitions", params={"format": api, **query})
        .raise_for_status()
        .json()
    )


def answer(bridge, api, turn):
    return (
        bridge.http.post("/mcp/tool-calls", params={"format": api}, json=turn)
        .raise_for_status()
        .json()
    )


def assert_good_then_bad(good, bad):
    assert (good["path"], bad["code"]) == ("/Root/Content", "not_found")


def chat_turn(*calls):
    tool_calls = [
        {
            "id": str(number),
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(calls)
    ]
    return chat.ChatCompletionMessage(role="assistant", tool_calls=tool_calls).model_dump()


@pytest.mark.parametrize("strict", [False, True])
def test_openai_definitions(guarded_bridge, strict):
    check(
        chat.ChatCompletionFunctionToolParam, definitions(guarded_bridge, "openai", strict=strict)
    )
    check(
        responses.FunctionToolParam, definitions(guarded_bridge, "openai-responses", strict=strict)
    )


def test_openai_chat_calls(bridge):
    messages = answer(bridge, "openai", chat_turn(("get_content", GOOD), ("get_content", BAD)))
    check(chat.ChatCompletionToolMessageParam, messages)
    assert [message["tool_call_id"] for message in messages] == ["0", "1"]
    assert_good_then_bad(*(json.loads(message["content"]) for message in messages))


def test_openai_responses_calls(bridge):
    output = [responses.ResponseReasoningItem(id="r", type="reasoning", summary=[])] + [
        responses.ResponseFunctionToolCall(
            type="function_call",
            id="item",
            call_id=key,
            name="get_content",
            arguments=json.dumps(arguments),
        )
        for key, arguments in [("a", GOOD), ("b", BAD)]
    ]
    items = answer(bridge, "openai-responses", [item.model_dump() for item in output])
    check(FunctionCallOutput, items)
    assert [item["call_id"] for item in items] == ["a", "b"]
    assert_good_then_bad(*(json.loads(item["output"]) for item in items))


def test_anthropic(guarded_bridge):
    check(anthropic.ToolParam, definitions(guarded_bridge, "anthropic"))
    content = [anthropic.TextBlock(type="text", text="Let me look.")] + [
        anthropic.ToolUseBlock(type="tool_use", id=key, name="get_content", input=arguments)
        for key, arguments in [("a", GOOD), ("b", BAD)]
    ]
    turn = {"role": "assistant", "content": [block.model_dump() for block in content]}
    [message] = answer(guarded_bridge, "anthropic", turn)
    blocks = message["content"]
    check(anthropic.MessageParam, [message])
    assert message["role"] == "user"
    check(anthropic.ToolResultBlockParam, blocks)
    assert [(block["tool_use_id"], block["is_error"]) for block in blocks] == [
        ("a", False),
        ("b", True),
    ]
    assert_good_then_bad(*(json.loads(block["content"]) for block in blocks))


@pytest.mark.parametrize("in_camel_case", [False, True])
def test_gemini(guarded_bridge, in_camel_case):
    """These types refuse unknown keys by themselves."""
    [tool] = map(gemini.Tool.model_validate, definitions(guarded_bridge, "gemini"))
    declared = {each.name: each.parameters_json_schema for each in tool.function_declarations}
    listed = guarded_bridge.http.get("/mcp/tools").json()
    assert declared == {each["name"]: each["inputSchema"] for each in listed}

    parts = [
        gemini.Part(function_call=gemini.FunctionCall(id=key, name="get_content", args=arguments))
        for key, arguments in [("a", GOOD), (None, BAD)]
    ]
    turn = gemini.Content(role="model", parts=parts).model_dump(mode="json", by_alias=in_camel_case)
    [content] = map(gemini.Content.model_validate, answer(guarded_bridge, "gemini", turn))
    good, bad = (part.function_response for part in content.parts)
    assert (content.role, good.id, bad.id, bad.name) == ("user", "a", None, "get_content")
    assert_good_then_bad(good.response["output"], bad.response["error"])


def test_the_strict_form_is_one_that_openais_sdk_would_not_change(guarded_bridge):
    def assert_closed(schema):
        assert "type" in schema
        if "object" in schema["type"]:
            assert schema["additionalProperties"] is False
            assert schema["required"] == list(schema["properties"])
        for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
            assert_closed(inner)

    for tool in definitions(guarded_bridge, "openai-responses", strict=True):
        schema, copy = tool["parameters"], json.loads(json.dumps(tool["parameters"]))
        assert tool["strict"] is True
        jsonschema.Draft202012Validator.check_schema(schema)
        assert _ensure_strict_json_schema(copy, path=(), root=copy) == schema
        assert_closed(schema)


def test_strict_calls_round_trip_with_their_nulls_and_maps_as_strings(bridge):
    tools = definitions(bridge, "openai-responses", strict=True)
    schemas = {tool["name"]: tool["parameters"] for tool in tools}

    def padded(value, schema):
        if isinstance(value, dict):
            return {
                key: padded(value.get(key), inner) for key, inner in schema["properties"].items()
            }
        return (
            [padded(entry, schema["items"]) for entry in value]
            if isinstance(value, list)
            else value
        )

    def call(name, /, **arguments):
        arguments = padded(arguments, schemas[name])
        jsonschema.validate(arguments, schemas[name])
        [message] = answer(bridge, "openai", chat_turn((name, arguments)))
        return json.loads(message["content"])

    path = "/Root/Content/Strict"
    fields = json.dumps({"DisplayName": "One", "Description": "Soon gone"})
    made = call(
        "create_content", parent="/Root/Content", type="Folder", name="Strict", fields=fields
    )
    assert made["item"]["fields"]["Description"] == "Soon gone"
    edits = [{"field": "DisplayName", "find": "One", "replace": "Two"}]
    edited = call("update_content", contentId=path, edits=edits, fields='{"Description": null}')
    assert edited["item"]["displayName"] == "Two"
    assert "Description" not in edited["item"]["fields"]
    step = json.dumps({"contentId": path, "fields": {"DisplayName": "Three"}})
    call("apply_changes", steps=[{"tool": "update_content", "arguments": step}])
    found = call("search_content", where=[{"field": "DisplayName", "op": "eq", "value": "Three"}])
    assert [item["path"] for item in found["items"]] == [path]


def test_an_editors_default_list_is_small(bridge):
    """This format holds just what a model reads: names, descriptions and input schemas."""
    tools = bridge.http.get("/mcp/tool-definitions?format=anthropic")
    assert "update_content" in [tool["name"] for tool in tools.json()]
    assert len(tools.json()) < 38
    assert len(tools.content) < 30_000
