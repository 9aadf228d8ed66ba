"""WordPress, beside npm's mcp-wordpress. Both are called over MCP on standard input and output."""

import base64
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.request import Request, urlopen

import psutil

from .batches import MILLISECONDS
from .distance import Distance
from .processes import RELEASE, TARGET, Server, print_table

PEER, PEER_FOLDER = "mcp-wordpress@3.3.35", TARGET / "bench" / "wordpress-peer"
POSTS, SINGLE_CALLS, ROUNDS = 200, 20, 3


class Client:
    def __init__(self, command: Sequence[object], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={"PATH": os.environ["PATH"], **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        info = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=info)
        self.send({"method": "notifications/initialized"})

    def send(self, message: Mapping[str, object]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, **params: object) -> Any:
        self.send({"id": uuid.uuid4().hex, "method": method, "params": params})
        answer = json.loads(next(line for line in self.process.stdout or [] if '"id"' in line))
        if "error" in answer or answer["result"].get("isError"):
            raise RuntimeError(f"{params} gave {answer}")
        return answer["result"]

    def call(self, tool: str, /, **arguments: object) -> str:
        return str(self.ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"])

    def peak_megabytes(self) -> float:
        return Server(psutil.Process(self.process.pid), 0, 0).peak_megabytes()


@contextmanager
def clients(url: str) -> Iterator[tuple[Client, Client]]:
    if not PEER_FOLDER.exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", PEER_FOLDER, PEER]
        subprocess.run([str(word) for word in install], check=True)
    key = os.environ["WORDPRESS_API_KEY"]
    login, password = key.split(":")
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        settings = {"WORDPRESS__URL": url, "WORDPRESS__API_KEY": key, "DATA_DIR": folder}
        own = {f"CMS_BRIDGE_{name}": value for name, value in settings.items()}
        theirs = {
            "WORDPRESS_SITE_URL": url,
            "WORDPRESS_USERNAME": login,
            "WORDPRESS_APP_PASSWORD": password,
            "ALLOW_PRIVATE_URLS": "true",
            "ALLOW_INSECURE_HTTP": "true",
            "RATE_LIMIT": "6000000",
            "DISABLE_CACHE": "true",
            "CACHE_DISABLED": "true",
        }
        bridge = Client([RELEASE / "cms-bridge", "stdio"], own)
        peer = Client(["node", PEER_FOLDER / "node_modules/mcp-wordpress/dist/index.js"], theirs)
        try:
            yield bridge, peer
        finally:
            for client in bridge, peer:
                client.process.kill()
                client.process.wait()


def rest(route: str, body: object = None) -> Any:
    key = base64.b64encode(os.environ["WORDPRESS_API_KEY"].encode()).decode()
    headers = {"Authorization": f"Basic {key}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    url = f"{os.environ['WORDPRESS_URL']}/index.php?rest_route=/wp/v2/{route}"
    with urlopen(Request(url, data, headers)) as reply:
        return json.load(reply)


def fill(product: str) -> list[int]:
    words = random.Random(18)

    def paragraph(text: str) -> str:
        return f"<!-- wp:paragraph -->\n<p>{text}</p>\n<!-- /wp:paragraph -->"

    def make(index: int) -> int:
        texts = [f"{words.random()} " * 15 for _ in range(words.randint(3, 20))]
        content = "\n\n".join(map(paragraph, [f"Meet {product}.", *texts]))
        post = {"title": f"Post {index}", "content": content, "status": "publish"}
        return int(rest("posts&_fields=id", post)["id"])

    return [make(index) for index in range(POSTS)]


def replace_with_peer(peer: Client, old: str, new: str) -> None:
    """Its list has no second page, but a post that is done is no longer found."""
    while ids := re.findall(r"\bID:? (\d+)", peer.call("wp_list_posts", search=old, per_page=50)):
        for post in map(int, ids):
            shown = peer.call("wp_get_post", id=post)
            content = shown[shown.index("<!-- wp:") : shown.rindex("-->") + 3]
            peer.call("wp_update_post", id=post, content=content.replace(old, new))


def replace_with_bridge(bridge: Client, old: str, new: str) -> None:
    select = {"under": "/Root/Content"}
    arguments = {"select": select, "find": old, "replace": new}
    plan = re.search(r"[0-9a-f]{32}", bridge.call("replace_text", **arguments, dryRun=True))
    bridge.call("replace_text", **arguments, expectedPlan=plan and plan[0], waitSeconds=50)


def run() -> None:
    if "WORDPRESS_URL" not in os.environ:
        return print("It needs the site of tests/wordpress/run, with pretty permalinks.\n")
    names = [f"Product{uuid.uuid4().hex[:8]}"]
    ids, distance = fill(names[0]), Distance(os.environ["WORDPRESS_URL"], MILLISECONDS)

    def measure(work: Callable[[int], object], times: int, items: int = 1) -> list[str]:
        seconds, requests = [], distance.requests
        for index in range(times):
            started = time.perf_counter()
            work(index)
            seconds.append(time.perf_counter() - started)
        each = (distance.requests - requests) / times / items
        return [f"{statistics.median(seconds) * 1000:,.0f} ms", f"{each:.2f}"]

    def replacing(replace: Callable[[Client, str, str], None], client: Client) -> list[str]:
        def work(_: int) -> None:
            names.append(f"Product{uuid.uuid4().hex[:8]}")
            replace(client, *names[-2:])

        figures = measure(work, ROUNDS, POSTS)
        if not rest(f"posts&search={names[-1]}&offset={POSTS - 1}&_fields=id"):
            raise RuntimeError("a post was left out")
        return figures

    with clients(f"http://127.0.0.1:{distance.port}") as (bridge, peer):
        first = ids[0]
        bridge.call("get_content", contentId=first)
        peer.call("wp_get_post", id=first)

        def update(index: int) -> None:
            bridge.call("update_content", contentId=first, fields={"DisplayName": f"Own {index}"})

        columns = [
            [
                measure(lambda _: bridge.call("get_content", contentId=first), SINGLE_CALLS),
                measure(update, SINGLE_CALLS),
                replacing(replace_with_bridge, bridge),
                [f"{bridge.peak_megabytes():.0f} MB", ""],
            ],
            [
                measure(lambda _: peer.call("wp_get_post", id=first), SINGLE_CALLS),
                measure(
                    lambda n: peer.call("wp_update_post", id=first, title=f"{n}"), SINGLE_CALLS
                ),
                replacing(replace_with_peer, peer),
                [f"{peer.peak_megabytes():.0f} MB", ""],
            ],
        ]
    jobs = ["Read a post", "Change its title", f"Replace a word in {POSTS} posts", "Peak memory"]
    rows = [[job, *own, *theirs] for job, own, theirs in zip(jobs, *columns, strict=True)]
    return print_table(["", "cms-bridge", "Requests a post", PEER, "Requests a post"], rows)
