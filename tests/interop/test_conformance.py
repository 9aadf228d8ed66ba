"""The MCP conformance suite, on the scenarios that need none of its own fixture tools."""

import json

import pytest

from conftest import run

BOTH = [
    "tools-list",
    "resources-list",
    "prompts-list",
    "completion-complete",
    "dns-rebinding-protection",
]
SCENARIOS = {
    "2025-11-25": [*BOTH, "server-initialize", "ping"],
    "2026-07-28": [
        *BOTH,
        # In 2025-11-25 this one checks nothing on a server without sessions.
        "server-sse-multiple-streams",
        "server-stateless",
        "caching",
        "sep-2164-resource-not-found",
        "http-header-validation",
        "input-required-result-unsupported-methods",
    ],
}


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [(revision, name) for revision, names in SCENARIOS.items() for name in names],
)
def test_scenario(bridge, tmp_path, revision, scenario):
    run(
        *("conformance", "server", "--url", f"{bridge.url}/mcp", "--scenario", scenario),
        *("--spec-version", revision, "--expected-failures", "needs-fixture-tools.yaml"),
        *("--output-dir", tmp_path / "results"),
    )
    # A scenario that is skipped also exits with 0.
    [checks] = (tmp_path / "results").rglob("checks.json")
    assert "SUCCESS" in [check["status"] for check in json.loads(checks.read_text())]
