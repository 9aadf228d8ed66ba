"""Starts the bridge for a test, and runs the outside programs."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BINARY = Path(os.environ.get("BRIDGE_BINARY", ROOT / "target/debug/cms-bridge"))
TOKEN = "a-token-for-the-interop-tests"


@dataclass
class Bridge:
    url: str
    #: Gives another process of the binary the same settings and repository.
    settings: dict[str, str]
    #: It sends the token.
    http: httpx.Client


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("CMS_BRIDGE_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
def start_bridge(tmp_path):
    """Gives a function that starts a bridge on a fresh embedded repository."""
    processes = []
    log = tmp_path / "bridge.log"

    def start(*flags, **variables):
        variables["DATA_DIR"] = str(tmp_path / "data")
        settings = {f"CMS_BRIDGE_{name}": value for name, value in variables.items()}
        with log.open("a") as errors:
            process = subprocess.Popen(
                [BINARY, "--port", "0", *flags],
                env=settings,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        processes.append(process)
        address = re.search(r"http://\S+", process.stdout.readline())
        assert address, log.read_text()
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return Bridge(
            address[0], settings, httpx.Client(base_url=address[0], headers=headers, timeout=120)
        )

    yield start
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [0] * len(processes)
    assert "panicked" not in log.read_text()


@pytest.fixture
def bridge(start_bridge):
    return start_bridge()


@pytest.fixture
def guarded_bridge(start_bridge):
    """It has every tool, and one caller: an admin with TOKEN."""
    toolsets = "content,versions,changes,users,docs,packs"
    return start_bridge(
        "--toolsets", toolsets, CALLERS__TESTER__TOKEN=TOKEN, CALLERS__TESTER__ROLE="admin"
    )


def run(*command, cwd=HERE, **variables):
    """Runs a program that must succeed, and gives all that it printed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    if done.returncode != 0:
        pytest.fail(f"{command[0]} exited with {done.returncode}:\n{done.stdout}", pytrace=False)
    return done.stdout


def run_typescript(program, bridge, *arguments):
    target = {"url": bridge.url, "token": TOKEN, "binary": str(BINARY), "settings": bridge.settings}
    script = f"typescript/{program}.ts"
    return run("node", "--experimental-strip-types", script, *arguments, BRIDGE=json.dumps(target))
