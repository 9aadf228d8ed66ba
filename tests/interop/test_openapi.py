"""What is made from `/openapi.json`: two generated clients, and a fuzzer's requests."""

import shutil

from conftest import HERE, TOKEN, run, run_typescript


def typed(bridge, folder):
    document = folder / "openapi.json"
    document.write_text(bridge.http.get("/openapi.json?types=Task,Memo").raise_for_status().text)
    return document


def test_openapi_python_client(guarded_bridge, tmp_path):
    run(
        *(
            "openapi-python-client",
            "generate",
            "--path",
            typed(guarded_bridge, tmp_path),
            "--meta",
            "none",
        ),
        *("--config", HERE / "python/generator.yaml", "--fail-on-warning"),
        cwd=tmp_path,
    )
    program = shutil.copy(HERE / "python/edit_and_undo.py", tmp_path)
    run("mypy", "--strict", "cms_bridge_client", program, cwd=tmp_path)
    assert "undone" in run("python", program, guarded_bridge.url, TOKEN)


def test_openapi_typescript(guarded_bridge, tmp_path):
    document = typed(guarded_bridge, tmp_path)
    printed = run("openapi-typescript", document, "--output", "typescript/generated/api.ts")
    assert "⚠" not in printed, printed
    run("tsc")
    assert "undone" in run_typescript("edit-and-undo", guarded_bridge)
    assert "typed" in run_typescript("typed-fields", guarded_bridge)


def test_schemathesis_finds_no_500_and_no_reply_that_breaks_the_document(guarded_bridge, tmp_path):
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_headers_conformance",
        "response_schema_conformance",
    ]
    run(
        *("schemathesis", "--config-file", HERE / "schemathesis.toml"),
        *("run", f"{guarded_bridge.url}/openapi.json", "--checks", ",".join(checks)),
        *("--header", f"Authorization: Bearer {TOKEN}"),
        cwd=tmp_path,
    )
    # Refusals alone would prove little.
    changes = guarded_bridge.http.post("/mcp/tools/list_changes").json()
    assert changes["total"] > 0
