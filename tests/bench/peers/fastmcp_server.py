"""get_content on FastMCP, stateless. Usage: UPSTREAM=URL python fastmcp_server.py PORT"""

import sys

from fastmcp import FastMCP
from item import get_content

server = FastMCP("peer")
server.tool(get_content)
server.run(
    "http",
    show_banner=False,
    host="127.0.0.1",
    port=int(sys.argv[1]),
    log_level="warning",
    stateless_http=True,
    json_response=True,
)
